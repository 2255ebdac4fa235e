"""Finds keys by their look: in another machine's logs, and where one was written into code or a command."""

import re
from typing import Any

from evalstore.secrets.recognition import is_secret_setting, looks_random
from evalstore.text import lazy_pattern

_VENDORS_KEY = (
    r"(?<![A-Za-z0-9])(?:(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|xox[abeprs]-|gsk_|hf_|xai-|AIza)[\w-]{20,}"
    r"|A[KS]IA[0-9A-Z]{16}\b|eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,})"
)
_SECRET = lazy_pattern(
    rf"(?P<key>{_VENDORS_KEY})"
    r"|(?P<pem>-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s\\+/=]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?)"
    r"|(?<=[Bb]earer )(?P<token>[\w+/=.~-]{16,})"
    r"|://[^/:@\s]{0,80}:(?P<password>[^/@\s]{1,200})@"
    r"""|(?<![\w-])(?P<name>[\w-]{3,40})\\?["']? ?[:=] ?\\?["']?(?:Basic )?(?=(?P<value>[\w+/=.~!@#$%^*-]{12,200}))"""
)
_KINDS = ("key", "pem", "token", "password")
_WORDS = "key|token|secret|password|passwd|authorization|cookie|credential|signature|sig"
# Nearly all of a log is turned down by these, which are many times quicker than the pattern.
_SIGNS = re.compile(
    rf"""(?:{_WORDS})s?(?<!tokens)\\*["']? ?[:=]|sk[-_]|rk_|gh[pousr]_|github_pat|xox|hf_|xai-|aiza|a[ks]ia|eyj"""
    r"|bearer |private key|://[^/@\s]{1,280}@".encode()
)
_DIGIT_IN_A_WORD = re.compile(rb"[0-9][A-Za-z][A-Za-z0-9]{3}")
# A larger file is data.
_LARGEST_SETTINGS = 256 << 10


def may_have_keys(data: bytes) -> bool:
    """A quick test on JSON."""
    return bool(_SIGNS.search(data.lower()))


def keys_written_in(text: str) -> list[str]:
    """Only random ones, since code also has `api_key = settings.production_api_key`, and docs have examples."""
    found = (key for each in _SECRET.finditer(text) for key in (*each.group(*_KINDS), _named_key(each)))
    return [key for key in found if key and looks_random(key)]


def has_written_key(content: bytes) -> bool:
    """For a file. Only the lines that may have a random word are looked into, since `files` can be a whole corpus."""
    if len(content) > _LARGEST_SETTINGS or not _DIGIT_IN_A_WORD.search(content):
        return False
    if b"PRIVATE KEY-----" in content:
        # It takes several lines.
        return bool(keys_written_in(content.decode(errors="replace")))
    lines = (line for line in content.splitlines() if _DIGIT_IN_A_WORD.search(line) and may_have_keys(line))
    return any(keys_written_in(line.decode(errors="replace")) for line in lines)


def _named_key(found: re.Match[str]) -> str | None:
    return found["value"] if found["name"] and is_secret_setting(found["name"], found["value"]) else None


def without_keys(value: Any, name: str = "") -> Any:
    """With a marker for each vendor's key, bearer token and password in a URL, and for what is named as a key."""
    if type(value) is dict:
        return {key: without_keys(item, key.rpartition(".")[2]) for key, item in value.items()}
    if type(value) is list:
        return [without_keys(item, name) for item in value]
    if type(value) is not str:
        return value
    if name.lower() in ("authorization", "cookie", "set-cookie", "password") or (
        name and " " not in value and is_secret_setting(name, value)
    ):
        return f"[secret:{name}]"
    for secret, kind in sorted(_secrets_in(value), key=lambda each: -len(each[0])):
        value = value.replace(secret, kind)
    return value


def _secrets_in(text: str) -> set[tuple[str, str]]:
    """Each text to replace, with what takes its place."""
    found = set()
    for each in _SECRET.finditer(text):
        if each["password"]:
            found.add((f":{each['password']}@", ":[secret:url]@"))
        elif key := _named_key(each):
            found.add((key, f"[secret:{each['name']}]"))
        elif each["pem"] or _is_unlike_words(each["key"] or each["token"] or ""):
            found.add((each[0], "[secret:key]"))
    return found


def _is_unlike_words(secret: str) -> bool:
    """Words joined by hyphens, as in "sk-learn-and-other-libraries", are no key."""
    return looks_random(secret) or sum(map(str.isdecimal, secret)) > 2 or bool(re.search(r"[A-Za-z0-9]{20}", secret))
