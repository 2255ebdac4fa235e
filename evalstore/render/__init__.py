"""Each result described once, and written as Markdown, HTML, JUnit or a notebook's table."""
