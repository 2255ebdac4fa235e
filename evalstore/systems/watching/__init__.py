"""What a system reads beyond its definition: files, variables, packages and the values that it holds."""
