"""The evalstore command: it parses arguments, calls one library function, and prints the result."""
