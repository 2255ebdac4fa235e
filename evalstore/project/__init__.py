"""The project's folder, evalstore.toml and RUN arguments; a file for each workflow; and `Project`."""
