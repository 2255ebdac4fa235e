"""A report's stored inputs, and pins."""
