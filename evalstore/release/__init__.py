"""Stage four: reports and pins."""
