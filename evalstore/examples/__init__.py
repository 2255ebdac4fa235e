"""The projects that `init` writes."""
