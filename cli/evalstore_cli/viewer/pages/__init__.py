"""A file for each page: from an address, by the library's calls, to the values of its template."""
