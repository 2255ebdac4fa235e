"""The tool of the tool loops."""


def add(a: int, b: int):
    """Adds two numbers.

    Args:
        a: One number.
        b: The other.
    """
    return a + b
