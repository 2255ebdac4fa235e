"""Reads the keys that work a review. Neither a key that is held nor half a number counts."""

import os
import select
import sys
from collections.abc import Collection

import typer

# A held key repeats faster than the first, and a number's digits follow each other within the second.
_REPEAT_SECONDS, _DIGIT_SECONDS = 0.15, 0.5


def read_key(letters: Collection[str], scale: tuple[int, int] | None) -> str | None:
    """Waits for one of the letters, or for a number on the scale. Ctrl-C and the end of the input give None.

    A number that another begins with, as 10 does with 1, needs Enter.
    """
    typed = ""
    try:
        while keys := typer.getchar().lower():
            is_number = scale is not None and keys[0] in "-0123456789"
            keys += _typed_until_a_pause(_DIGIT_SECONDS if is_number else _REPEAT_SECONDS)
            if keys in letters:
                return keys
            typed += keys
            number = typed.rstrip("\r\n")
            grades = list(map(str, range(scale[0], scale[1] + 1))) if scale else []
            possible = [grade for grade in grades if grade.startswith(number)]
            if number in possible and (number != typed or len(possible) == 1):
                return number
            if possible and number == typed:
                typer.echo(f"{typed}… another digit, or Enter", err=True)
            else:
                typed = ""
    except (KeyboardInterrupt, EOFError):
        pass
    return None


def _typed_until_a_pause(seconds: float) -> str:
    if sys.platform == "win32":
        return ""  # Its console cannot be waited on.
    import termios
    import tty

    terminal, typed = sys.stdin.fileno(), b""
    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSANOW)
        while select.select([terminal], [], [], seconds)[0] and (more := os.read(terminal, 1024)):
            typed += more
    finally:
        termios.tcsetattr(terminal, termios.TCSANOW, before)
    return typed.decode(errors="replace")
