"""Other tools' logs, read as runs that bring their own cases. None of those tools is needed."""
