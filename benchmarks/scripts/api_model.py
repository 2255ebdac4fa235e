"""Ask a model through evalstore's Python API."""

import evalstore

print(evalstore.Project().run("model", split="all").measures["correct"].passed)
