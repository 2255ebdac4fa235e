"""Takes a store elsewhere, and keeps it tidy: remotes, bundles and garbage collection."""
