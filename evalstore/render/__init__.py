"""Each result described once, in the blocks of `document`, and written for a terminal, Markdown, HTML or a notebook.

A file is named for the result that it describes. The writers are `markdown`, `html`, `notebook` and `junit` here, and
`terminal` in the CLI.
"""
