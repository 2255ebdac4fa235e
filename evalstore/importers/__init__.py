"""Other tools' logs and files of outputs, read as runs. None of those tools is needed."""
