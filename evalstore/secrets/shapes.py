"""Finds keys by their look, in logs from machines whose keys this one does not have."""

import re
from typing import Any

from evalstore.secrets.recognition import is_secret_setting, looks_random

_VENDORS_KEY = (
    r"(?<![A-Za-z0-9])(?:(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|xox[abeprs]-|gsk_|hf_|xai-|AIza)[\w-]{20,}"
    r"|A[KS]IA[0-9A-Z]{16}\b|eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,})"
)
_SECRET = re.compile(
    rf"(?P<key>{_VENDORS_KEY})"
    r"|(?P<pem>-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s\\+/=]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?)"
    r"|(?<=[Bb]earer )(?P<token>[\w+/=.~-]{16,})"
    r"|://[^/:@\s]{0,80}:(?P<password>[^/@\s]{1,200})@"
    r"""|(?<![\w-])(?P<name>[\w-]{3,40})\\?["']? ?[:=] ?\\?["']?(?:Basic )?(?=(?P<value>[\w+/=.~!@#$%^*-]{12,200}))"""
)
_WORDS = "key|token|secret|password|passwd|authorization|cookie|credential|signature|sig"
# Nearly all of a log is turned down by these, which are many times quicker than the pattern.
_SIGNS = re.compile(
    rf"""(?:{_WORDS})s?(?<!tokens)\\*["']? ?[:=]|sk[-_]|rk_|gh[pousr]_|github_pat|xox|hf_|xai-|aiza|a[ks]ia|eyj"""
    r"|bearer |private key|://[^/@\s]{1,280}@".encode()
)


def may_have_keys(data: bytes) -> bool:
    """A quick test on JSON."""
    return bool(_SIGNS.search(data.lower()))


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
        elif each["name"] and is_secret_setting(each["name"], each["value"]):
            found.add((each["value"], f"[secret:{each['name']}]"))
        elif each["pem"] or _is_unlike_words(each["key"] or each["token"] or ""):
            found.add((each[0], "[secret:key]"))
    return found


def _is_unlike_words(secret: str) -> bool:
    """Words joined by hyphens, as in "sk-learn-and-other-libraries", are no key."""
    return looks_random(secret) or sum(map(str.isdecimal, secret)) > 2 or bool(re.search(r"[A-Za-z0-9]{20}", secret))
