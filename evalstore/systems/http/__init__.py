"""Requests to a model or a service, at the pace that the server allows."""
