"""A run and its identity: how it is planned, sealed, amended and exported, and the notes on it."""
