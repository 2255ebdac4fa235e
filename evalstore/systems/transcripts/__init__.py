"""What happened in a trial, as typed events: the forms that they are read from, and the usage in them."""
