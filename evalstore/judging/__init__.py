"""Asks a judge, and finds the verdicts that it has given before."""
