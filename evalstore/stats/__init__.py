"""Intervals that are the same on every machine."""
