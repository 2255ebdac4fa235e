"""The state of a variable or a setting: a short hash, and none at all for a key."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from evalstore.secrets.environment import variables_in
from evalstore.secrets.recognition import is_secret_name
from evalstore.secrets.redaction import MARKER, Redactor
from evalstore.systems.system import System
from evalstore.systems.watching.reads import ABSENT
from evalstore.text import lazy_pattern

# These tell one machine, shell or job from another, and not one system from another.
_OF_THE_MACHINE = lazy_pattern(
    r"PATH|HOME|USER|USERNAME|USERPROFILE|LOGNAME|HOSTNAME|COMPUTERNAME|SHELL|SHLVL|PWD|OLDPWD|TMPDIR|TE?MP|TERM|_"
    r"|LANG|LANGUAGE|COLUMNS|LINES|DISPLAY|EDITOR|PAGER|NO_COLOR|CI|VIRTUAL_ENV|(?:LOCAL)?APPDATA|SYSTEMROOT|\w+_PROXY"
    r"|PYTHON\w*|(?:LC|LD|XDG|SSH|SSL|CONDA|PYTEST|GITHUB|RUNNER|CI|EVALSTORE)_\w+",
    re.IGNORECASE,
)
_SURELY_A_KEY = lazy_pattern(r"API_?KEY|SECRET|PASS(?:WORD|WD|PHRASE)|CREDENTIAL", re.IGNORECASE)
# Under another name that suggests a key, a word or a small number is a setting: MAX_TOKENS=100, AUTH=basic.
_PLAIN = lazy_pattern(r"[a-z_]{1,11}|\d{1,7}(?:\.\d+)?")
_ENDS_AS_A_KEY = lazy_pattern(r"(?:KEY|TOKEN|AUTH|AUTHORIZATION|COOKIE|PASS|PWD|PAT)(?:_ID|_?\d+)?$", re.IGNORECASE)
_KEY_FILE = lazy_pattern(
    r"\.netrc|\.?(?:.*[-_])?(?:credentials?|api[-_]?keys?)(?:\.\w+)?|.*\.(?:pem|key|p12)", re.IGNORECASE
)
_DOCUMENTS = (".md", ".mdx", ".rst", ".htm", ".html", ".pdf", ".docx")
_FOUR_WORDS = lazy_pattern(r"(?:\b[^\W\d]+,? ){3}[^\W\d]+\b")
# What a vendor's client asks for to choose its model or its server.
_CHOOSES_A_MODEL = lazy_pattern(
    r"(?:^|_)(?:MODEL(?:_NAME|_ID)?|DEPLOYMENT(?:_NAME)?|BASE_URL|API_BASE|OPENAI_ENDPOINT)$"
)


def is_of_the_machine(name: str) -> bool:
    return bool(_OF_THE_MACHINE.fullmatch(name))


def chooses_a_model(name: str) -> bool:
    return bool(_CHOOSES_A_MODEL.search(name))


def is_key(name: str, value: str) -> bool:
    """Even a short one, which redaction leaves alone. Text with spaces, such as KEY_POINTS, is none."""
    if not is_secret_name(name):
        return False
    if _SURELY_A_KEY.search(name):
        return True
    return bool(_ENDS_AS_A_KEY.search(name)) and not _PLAIN.fullmatch(value) and " " not in value


def is_prose(text: str) -> bool:
    """Whether it is about keys, as a page of help may be, and no key itself."""
    return bool(_FOUR_WORDS.search(text))


def is_key_file(file: Path) -> bool:
    """A new key is no change, in a file either. A document such as "api-keys.md" is no such file."""
    if not _KEY_FILE.fullmatch(file.name) or file.suffix.lower() in _DOCUMENTS:
        return False
    with suppress(OSError):
        # Reading a pipe would take the key from the system.
        if file.is_file():
            return not is_prose(file.read_text("utf-8", "replace"))
    return True


def without_known_keys(text: str, redactor: Redactor) -> str:
    return MARKER.sub("", redactor.redact(text))


def state_of(name: str, value: str | None, root: Path, redactor: Redactor) -> str:
    """A key is ABSENT, whether it is set or not. Where the project lies makes no difference."""
    if value is None or is_key(name, value):
        return ABSENT
    plain = without_known_keys(value, redactor)
    if value and not plain.strip():
        return ABSENT
    return slow_hash(name, plain.replace(str(root), "."))


def header_values(system: System) -> dict[str, str]:
    """The state of each variable in its `headers`, which may choose a variant, unless it is named as a key."""
    headers = (header for side in system.sides for header in (side.headers or {}).items())
    names = (name for header, value in headers if not is_secret_name(header) for name in variables_in(value))
    return {
        name: slow_hash(name, os.environ.get(name, "").strip())
        for name in names
        if not is_secret_name(name) and not is_of_the_machine(name)
    }


@lru_cache(1024)
def slow_hash(name: str, value: str) -> str:
    """Salted, costly and short, so that a secret under an ordinary name cannot be looked up or tried for cheaply."""
    import hashlib  # Slow to import.

    secret, salt = (text.encode(errors="surrogatepass") for text in (value, f"evalstore {name}"))
    return hashlib.pbkdf2_hmac("sha256", secret, salt, 4000, 5).hex()
