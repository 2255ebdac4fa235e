"""Tells a key from an ordinary setting, by its name and by the form of its value."""

import os
import re

from evalstore.text import lazy_pattern

_SECRET_WORD = "KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTHORIZATION|AUTH|COOKIE|SIGNATURE"
_SECRET_NAME = lazy_pattern(rf"{_SECRET_WORD}|(?<![A-Z])SIG(?![A-Z])|_(?:PASS|PAT|PWD)$")
_HAS_SECRET_WORD = lazy_pattern(rf"(?:^|_)(?:API)?(?:{_SECRET_WORD}|SIG)(?:$|_)")
# Where one of those words is part of another, or means something else.
_OTHER_MEANING = lazy_pattern(
    r"KEY(?:BOARD|WORD|MAP|SPACE|RING|CHAIN|CLOAK|TIMEOUT)|(?:MON|TUR|HOC|DON|HOT|VAL)KEY|TOKENI[SZ]|TIKTOKEN"
    r"|AUTHOR(?!I[SZ])|AUTHORITY|SECRETARY|(?<![A-Z])(?:MAX|MIN|EOS|BOS|PAD|UNK|SEP|MASK|STOP|START|END|SPECIAL)_TOKEN"
    r"|(?<![A-Z])(?:PARTITION|PARTITIONING|SORT|SHARD|RANGE|ROW|FOREIGN|ROUTING|CACHE|IDEMPOTENCY|OBJECT|LOOKUP|JOIN"
    r"|GROUP|INDEX|UNIQUE|COLUMN|FIELD|INPUT|OUTPUT|LABEL|TEXT|MEMORY|METADATA|ANSWER|DEDUP|FLAG|FEATURE|ISSUE)_KEY"
)
# It says where a key is kept, or how it is used.
_ABOUT_A_KEY = lazy_pattern(
    r"_(?:FILE|PATH|DIR|SOCK|URL|URI|ENDPOINT|HOST|DOMAIN|NAME|USER|USERNAME|EMAIL|TYPE|METHOD|MODE|SCHEME|PROVIDER"
    r"|ALGORITHM|PREFIX|FIELD|COLUMN|TABLE|REGION|SCOPE|AUDIENCE|ISSUER|REALM|MODEL|LIMIT|TTL|EXPIRY|VERSION|ENV)S?$"
)
_LONG_ENOUGH = lazy_pattern(r"(?=.*\d).{12,}|.{24,}", re.DOTALL)
_PLACE = lazy_pattern(r"(?:~|\.{1,2})[/\\]|/[a-z]{2,12}/|[A-Za-z]:\\|\w+://")
_LETTERS_AND_DIGITS = lazy_pattern(r"[A-Za-z0-9]{12,}")
_PLAIN_KEY = lazy_pattern(r"[\w+/=.~-]{20,}")
_VENDORS_PREFIX = lazy_pattern(r"(?:[A-Za-z]{1,8}\d{0,2}[-_]){1,3}")
_END_LENGTH = 12
_SEPARATORS = lazy_pattern(r"""(?:\\n|[\s,;"'])+""")
_SCHEME = lazy_pattern(r"(?:bearer|basic|token|api-?key|key) +(?=\S+$)", re.IGNORECASE)
_PLACEHOLDER = lazy_pattern(
    r".{0,7}|[a-z]{8,11}|(?:sk-)?(?:not?[-_](?:key|needed|required|used)|dummy|fake|test|lm)[-_a-z]{0,10}",
    re.IGNORECASE,
)
_URL_LOGIN = lazy_pattern(r"://(?:([^/:@\s]*):)?([^/\s]+)@")
_URL_PARAMETER = lazy_pattern(r"[?&]([^=&#]+)=([^&#]+)")


def _in_capitals(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).upper()


def is_secret_name(name: str) -> bool:
    """Whether it is named for a key, as PGPASSWORD is, and PARTITION_KEY and TOKEN_URL are not."""
    name = _in_capitals(name)
    return bool(_SECRET_NAME.search(_OTHER_MEANING.sub("", name))) and not _ABOUT_A_KEY.search(name)


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(value))


def looks_random(value: str) -> bool:
    """Whether it has a long stretch in which digits, capitals and small letters take turns, as in no word or name."""
    return any(
        len(re.findall(r"\d+|\D+", stretch)) >= 4 or 2 * len(re.findall(r"\d+|[A-Z]+|[a-z]+", stretch)) > len(stretch)
        for stretch in _LETTERS_AND_DIGITS.findall(value)
    )


def telling_ends(secret: str) -> list[str]:
    """The last and the first characters of a random key, by which it is known where a text was cut inside it."""
    if not _PLAIN_KEY.fullmatch(secret) or not looks_random(secret):
        return []
    # Every JWT starts alike, and so do a vendor's keys.
    if secret.startswith("eyJ"):
        return [secret[-_END_LENGTH:]]
    prefix = _VENDORS_PREFIX.match(secret)
    return [secret[-_END_LENGTH:], secret[: _END_LENGTH + (prefix.end() if prefix else 0)]]


def is_secret(name: str, value: str) -> bool:
    """Whether one word is a key. Under a name that may mean something else, only a random one is."""
    if not _SECRET_NAME.search(_in_capitals(name)) or not _LONG_ENOUGH.fullmatch(value):
        return False
    if _PLACE.match(value):
        return is_secret_name(name) and looks_random(value) and not os.path.exists(value)
    if is_secret_name(name):
        return not (os.path.isabs(value) and os.path.exists(value))
    return looks_random(value)


def is_secret_setting(name: str, value: str) -> bool:
    """For a system's parameters, whose names are the app's own words, such as `keys` or `keynote`."""
    return is_secret(name, value) and (looks_random(value) or bool(_HAS_SECRET_WORD.search(_in_capitals(name))))


def variable_secrets(name: str, value: str) -> list[str]:
    """The keys in a variable: its value, and each key of a list, a header, a JSON object or a PEM block."""
    value = value.strip()
    found = [secret for secret, _ in url_secrets(value)]
    if not _SECRET_NAME.search(_in_capitals(name)):
        return found
    if scheme := _SCHEME.match(value):
        value = value[scheme.end() :]
    if is_secret(name, value):
        found.append(value)
    # An object also has names and addresses, and a PEM block has its heading.
    is_document = value.startswith(("{", "-----"))
    words = _SEPARATORS.split(value)
    return found + [word for word in words if is_secret(name, word) and (looks_random(word) or not is_document)]


def url_secrets(url: str) -> list[tuple[str, int]]:
    """Its password and its keys, each with its place. A user's name is no secret, but a token can stand in for one."""
    if "://" not in url:
        return []
    logins = [each for each in _URL_LOGIN.finditer(url) if each[1] is not None or _is_token(each[2])]
    named = [each for each in _URL_PARAMETER.finditer(url) if _is_key_parameter(each[1], each[2])]
    return [(each[2], each.start(2)) for each in (*named, *logins)]


def _is_token(user: str) -> bool:
    return looks_random(user) or len(user) >= 24


def _is_key_parameter(name: str, value: str) -> bool:
    is_named_so = is_secret_name(name) and bool(_HAS_SECRET_WORD.search(_in_capitals(name)))
    return is_named_so or is_secret_setting(name, value)
