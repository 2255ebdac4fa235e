"""The release decision. It reads only stored objects, so a report can rebuild it."""
