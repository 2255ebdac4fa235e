"""Scorers: the protocol, a file for each scorer, the engine that applies them, and the lookup of verdicts."""
