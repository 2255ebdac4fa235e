"""Stage one: a case file becomes a dataset."""
