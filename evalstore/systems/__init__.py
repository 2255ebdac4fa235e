"""What is being evaluated: its definition, its files, and how it is called."""
