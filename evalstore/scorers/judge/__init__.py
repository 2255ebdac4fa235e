"""The scorer that asks a model: its rubric, its identity and its verdicts."""
