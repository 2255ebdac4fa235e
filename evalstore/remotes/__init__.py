"""Takes a store elsewhere, and keeps it tidy: push, pull, bundles and garbage collection."""
