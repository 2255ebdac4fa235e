"""The methods of `Project`, a file for each task. Each opens the project and calls a workflow.

A workflow is imported when it is first used, because start-up is most of a small job's time.
"""
