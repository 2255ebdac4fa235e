"""Any value or transcript as a tree of parts, which the viewer, the HTML report and the terminal each write out."""
