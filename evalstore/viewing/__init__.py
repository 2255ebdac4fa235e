"""What the viewer shows, kept in memory for as long as it holds."""
