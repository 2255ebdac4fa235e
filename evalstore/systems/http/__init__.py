"""Requests to a model or a service: retries, rate limits, and what an error status means."""
