"""Runs variants of one system, and says what each factor does."""
