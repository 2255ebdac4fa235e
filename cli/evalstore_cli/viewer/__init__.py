"""The web viewer: pages that the server renders, and very little JavaScript."""
