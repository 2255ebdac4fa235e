"""Other programs: one way to run and kill them, the sandbox, and git."""
