"""The evalstore command: it parses arguments, calls one library function, and renders the result."""
