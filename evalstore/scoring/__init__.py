"""Stage three: a run and the current cases give scores."""
