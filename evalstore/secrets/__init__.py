"""Finds keys in the environment and in `.env`, and keeps them out of all that is stored or shown."""
