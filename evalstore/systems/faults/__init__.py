"""Whose fault it is: whether a call gave an answer, failed by the system's own doing, or left the trial unknown."""
