"""The tools that a model may call: Python functions, and results that a case holds."""
