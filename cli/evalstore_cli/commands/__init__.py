"""A file for each command, whose function `command` typer reads its arguments, options and help from."""
