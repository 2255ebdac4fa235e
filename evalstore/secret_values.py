"""Tells a key from an ordinary setting, by its name and by the form of its value."""

import os
import re

_SECRET_WORD = (
    r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|AUTHORIZATION|AUTH|COOKIE|SIGNATURE"
    r"|(?<![A-Z])(?:SIG|PASS|PAT|(?<=_)PWD)(?![A-Z]))"
)
_SECRET_NAME = re.compile(_SECRET_WORD)
_ENDS_IN_SECRET = re.compile(rf"{_SECRET_WORD}S?_?\d*$")
# Where one of those words is part of another, or means something else.
_OTHER_MEANING = re.compile(
    r"KEY(?:BOARD|WORD|MAP|SPACE|RING|CHAIN|CLOAK|TIMEOUT)|(?:MON|TUR|HOC|DON|HOT|VAL)KEY|TOKENI[SZ]ER|TIKTOKEN"
    r"|AUTHOR(?!I[SZ])|AUTHORITY|SECRETARY|(?<![A-Z])(?:EOS|BOS|PAD|UNK|SEP|MASK|STOP|START|END|SPECIAL)_TOKEN"
    r"|(?<![A-Z])(?:PARTITION|PARTITIONING|SORT|SHARD|RANGE|ROW|FOREIGN|ROUTING|CACHE|IDEMPOTENCY|OBJECT|LOOKUP|JOIN"
    r"|GROUP|INDEX|UNIQUE|COLUMN|FIELD|INPUT|OUTPUT|LABEL|TEXT|MEMORY|METADATA|ANSWER|DEDUP|FLAG|FEATURE|ISSUE)_KEY"
)
# It says where a key is kept, or how it is used.
_ABOUT_A_KEY = re.compile(
    r"_(?:FILE|PATH|DIR|SOCK|URL|URI|ENDPOINT|HOST|DOMAIN|NAME|USER|USERNAME|EMAIL|TYPE|METHOD|MODE|SCHEME|PROVIDER"
    r"|ALGORITHM|PREFIX|FIELD|COLUMN|TABLE|REGION|SCOPE|AUDIENCE|ISSUER|REALM|MODEL|LIMIT|TTL|EXPIRY|VERSION|ENV)S?$"
)
_LONG_ENOUGH = re.compile(r"(?=.*\d).{12,}|.{24,}", re.DOTALL)
_PLACE = re.compile(r"(?:~|\.{1,2})[/\\]|/[a-z]{2,12}/|[A-Za-z]:\\|\w+://")
_LETTERS_AND_DIGITS = re.compile(r"[A-Za-z0-9]{12,}")
_SEPARATORS = re.compile(r"""(?:\\n|[\s,;"'])+""")
_SCHEME = re.compile(r"(?:bearer|basic|token|api-?key|key) +(?=\S+$)", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r".{0,7}|[a-z]{8,11}|(?:sk-)?(?:not?[-_](?:key|needed|required|used)|dummy|fake|test|lm)[-_a-z]{0,10}",
    re.IGNORECASE,
)
_URL_LOGIN = re.compile(r"://(?:([^/:@\s]*):)?([^/\s]+)@")
_URL_PARAMETER = re.compile(r"[?&]([^=&#]+)=([^&#]+)")


def _in_capitals(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).upper()


def is_secret_name(name: str) -> bool:
    """Whether it is named for a key, as PGPASSWORD is, and PARTITION_KEY and TOKEN_URL are not."""
    name = _in_capitals(name)
    return bool(_SECRET_NAME.search(_OTHER_MEANING.sub("", name))) and not _ABOUT_A_KEY.search(name)


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(value))


def looks_random(value: str) -> bool:
    """Whether it has a long stretch in which letters and digits take turns, as they do in no word or name."""
    return any(len(re.findall(r"\d+|\D+", stretch)) >= 4 for stretch in _LETTERS_AND_DIGITS.findall(value))


def is_secret(name: str, value: str) -> bool:
    """Whether one word is a key. Under a name that may mean something else, only a random one is."""
    if not _SECRET_NAME.search(_in_capitals(name)) or not _LONG_ENOUGH.fullmatch(value):
        return False
    if _PLACE.match(value):
        return is_secret_name(name) and looks_random(value) and not os.path.exists(value)
    if is_secret_name(name):
        return not (os.path.isabs(value) and os.path.exists(value))
    return looks_random(value)


def variable_secrets(name: str, value: str) -> list[str]:
    """The keys in a variable: its value, and each key of a list, a header, a JSON object or a PEM block."""
    value = value.strip()
    found = [secret for secret, _ in url_secrets(value)]
    if not _SECRET_NAME.search(_in_capitals(name)):
        return found
    if scheme := _SCHEME.match(value):
        value = value[scheme.end() :]
    is_sentence = len(value.split()) > 1 and not _ENDS_IN_SECRET.search(_in_capitals(name))
    if is_secret(name, value) and not is_sentence:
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
    named = [each for each in _URL_PARAMETER.finditer(url) if is_secret_name(each[1]) or is_secret(each[1], each[2])]
    return [(each[2], each.start(2)) for each in (*named, *logins)]


def _is_token(user: str) -> bool:
    return looks_random(user) or len(user) >= 24
