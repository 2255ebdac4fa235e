"""Checks that the store holds what it claims to."""
