"""Other programs: one way to run and kill them, a worker that stays, the sandbox, and git."""
