"""Tells the secret values in a file's text from the ordinary settings beside them.

One tolerant reader serves dotenv, INI, JSON, YAML, TOML and the rest. A real parser would give up
on a file with a mistake in it, skip the old key in a comment, and lose how a value was written.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple
from urllib.parse import unquote

Kind = Literal["secrets", "settings", "code"]
"""What a file is for. The further down this list, the plainer a secret has to be to count."""

TOKEN = (
    r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|sk_live_|gsk_|npm_|hf_|AIza)"
    r"(?=[\w-]*\d)[\w-]{30,}"
)
"""The keys of well-known services, which show what they are wherever they stand."""

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(.*?)(?=-----|\Z)", re.S)
_PUBLIC_KEY = re.compile(r"-----BEGIN [A-Z ]*(CERTIFICATE|PUBLIC KEY)[A-Z ]*-----[^-]*")
_URL = re.compile(r"://(?:(?P<login>[^\s/\"']+)@)?[^\s/\"',]*(?P<rest>[^\s\"',]*)")
_NAME = re.compile(r"(?<![\w.-])(?<!://)([\w.-]++)[\"']?\]?[ \t]*+(:=|=>|[=:>])(?!//|=)[ \t]*+")
_SIMPLE_SETTING = re.compile(
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[=:][ \t]*+["']?[\w.,/+-]++=*+(?=["'\s]|\Z)"""
)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*+)"|'([^']*+)'|`([^`]*+)`""", re.S)
_ALONE = re.compile(r"(?!#)[^\s=:]{6,}=*")
"""All that a file such as `master.key` holds."""
_BY_POSITION = {
    "netrc": re.compile(r'(?<!\S)(password)\s+"?((?<=")[^"\n]+|\S+)'),
    "pgpass": re.compile(r"^(?:[^:\n]*:){3}([^:\n]*):([^\r\n]+)", re.M),
}

_SURELY = r"password|passwd|passphrase|secret|token|(?:api|access|private|secret)_?key"
_LIKELY = rf"{_SURELY}|(?<![a-z])(?:key|pass|pwd?|auth|authorization|credential|salt|pepper|pin)"
_SECRET_NAME = re.compile(rf"(?:{_LIKELY})s?(?![a-z])")
_SURE_NAME = re.compile(rf"(?:{_SURELY})$")
_KEY_NAME = re.compile(r"secret_|_key$")
_ABOUT_A_SECRET = re.compile(rf"(?:^|_)(?:auth|token)_(?!.*(?:{_LIKELY}))")
"""As in `AUTH_STRATEGY`, where a word or two are a setting."""
_SETTING_NAME = re.compile(
    r"_(?:ur[li]s?|path|file|dir|host|port|domain|endpoint|(?:user)?name|user|email|ids?|type|mode"
    r"|method|provider|driver|backends?|header|prefix|algorithm|issuer|audience|scopes?|region|ttl"
    r"|timeout|expir\w+|lifetime|age|length|size|limit|rounds|enabled|required|version|model"
    r"|interval|duration|hashers?|validators?|subject|template|project|vault)$"
    r"|(?:^|_)(?:max|min|public|publishable)_"
    r"|(?:^|_)(?:cache|partition|sort|primary|routing|project|storage|cookie|object)_key$"
)
_OPEN_NAME = re.compile(
    r"(?!.*(?:secret|pass|token|private|session|role|hook|(?:api|access)_?key))"
    r"(?:.*_)?(?:(?:public|publishable|anon)_.*|site_key|(?<!app_)ids?|name|bucket"
    r"|host(?:name|s)?|domain|project|table|queue|address|sha|commit|version)"
)
"""Its value identifies something or is sent to every browser, however random it looks."""
_STOCK = (
    "postgres(?:ql)?|mysql|maria|mongo|redis|rabbit(?:mq)?|minio|elastic|docker|db|root|admin|guest"
    "|user|app|test(?:ing)?|dev(?:elopment)?|local|demo|example|sample|dummy|fake|default|my"
    "|pass(?:word|wd)?|p[a@]ssw0rd|super|secret|token|key|change[-_ ]?(?:me|it|this)|todo|none|null"
    "|true|false"
)
_NO_SECRET = re.compile(
    rf"(?i:(?:{_STOCK})(?:[-_]?(?:{_STOCK}))?(?:\d{{0,3}}|1234\d{{0,4}})!?|1234\d{{0,4}}"
    r"|(?:your|replace)[-_ ].*|.*(?:[-_ ]here|x{6}|\.\.\.|redacted.*))"
    r"|\$[A-Za-z_]+|.*(?:\$[{(]|\{\{|-----).*|[<{\[%].*[>}\]%]|[a-z][a-z0-9+]*://.*"
)
_PATH = re.compile(r"(?:\.{1,2}|~)/.*|[\w./-]*\.(?:pem|key|json|p8|p12|txt)|(?:/[a-z_.-]+)+")
_DOTTED_NAME = re.compile(r"(?:[a-z]{2,12}[._-]){2,}(?:[A-Za-z0-9]{1,15}[._-])?[A-Za-z0-9]{1,15}")
"""A bucket's or a class's, such as `shop-assets-7f3a9c2e`."""
_WORD = re.compile(r"(?:[a-z]{0,12}|[A-Z]{1,12}|[A-Za-z][a-z]{2,11}(?:[A-Z][a-z]{2,11})*)\d{0,4}")
_WEAK = re.compile(rf".{{,5}}|[A-Z]?[a-z]{{,12}}|[A-Z]{{,12}}|\d{{,9}}|(?:(?:{_STOCK})[-_]?){{3}}")
_SHORTEST = 4
_LONGEST_BARE = 500
"""A longer value is random throughout, and is found whole as that."""
_FULL_LINE = 40
"""No line of a PEM key is shorter than this, other than its last."""


class Value(NamedTuple):
    """A secret, as it is written or as a program reads it. It never has a line break."""

    text: str
    after: str = ""
    """For one that source code could hold by chance: the name after which it is a secret.

    It is one as a URL's password too, and only there if this is `:`.
    """


def secret_values(text: str, kind: Kind, file_name: str = "") -> set[Value]:
    found = set(map(Value, (*_lines_of_keys(text), *re.findall(TOKEN, text))))
    named = [*_assigned(text, kind), *_in_urls(text)]
    if kind == "secrets":
        if pattern := _BY_POSITION.get(file_name.lstrip("._")):
            named += pattern.findall(text)
        elif ".env" not in file_name and _ALONE.fullmatch(text.strip()):
            named.append(("", text.strip()))
        named += (("", word) for word in _random_words(text))
    for name, value in named:
        if len(value) >= _SHORTEST and len(set(value)) > 2 and not _NO_SECRET.fullmatch(value):
            found.add(Value(value, name if _is_weak(value) else ""))
    return found


def has_a_key(command: str) -> bool:
    """Whether a command line holds a random key. A test's `PASSWORD=letmein` is none."""
    assigned = re.sub(r"(?i)\bbearer +", "token=", re.sub(r"(--[\w-]+) +(?!-)", r"\1=", command))
    values = secret_values("\n".join(assigned.split()), "settings")
    return bool(re.search(TOKEN, command)) or any(_is_random(value.text) for value in values)


def is_made_of_words(text: str) -> bool:
    """Whether source code or prose could hold it by chance."""
    return all(map(_WORD.fullmatch, re.split(r"[^A-Za-z0-9]+", text)))


def _is_weak(value: str) -> bool:
    """A word, or a name such as `acme_shop`, which a local database often has as its password."""
    words = re.split(r"[-_. ]|(?<=[a-z])(?=[A-Z])", value)
    own = [word for word in words if word and not re.fullmatch(_STOCK, word, re.I)]
    is_name = len(own) <= 2 and all(re.fullmatch(r"[A-Za-z][a-z]{1,11}", word) for word in own)
    return is_name or _WEAK.fullmatch(value) is not None


def _is_open(name: str) -> bool:
    return _OPEN_NAME.fullmatch(_snake_case(name)) is not None


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).lower()


def _lines_of_keys(text: str) -> Iterator[str]:
    """Each is a secret of its own, so that `head` and `grep` show none, and lines keep count."""
    for body in _PRIVATE_KEY.findall(text):
        lines = re.findall(r"[A-Za-z0-9+/=]+", _unfolded(body))
        for before, line in pairwise(["", *lines]):
            if len(line) >= (_SHORTEST if len(before) >= _FULL_LINE else _FULL_LINE):
                yield line


def _assigned(text: str, kind: Kind) -> Iterator[tuple[str, str]]:
    for match in _NAME.finditer(text):
        name = _snake_case(match[1])
        if kind != "secrets" and not (_SURE_NAME.search(name) or _KEY_NAME.search(name)):
            continue
        if not _SECRET_NAME.search(name) or _SETTING_NAME.search(name) or _is_open(name):
            continue
        for value in _value_at(match, may_be_bare=kind != "code"):
            value = re.sub(r"(?i)^(bearer|basic) +", "", value.strip())
            if _PATH.fullmatch(value) or (_ABOUT_A_SECRET.search(name) and _is_weak(value)):
                continue
            if kind == "secrets" or _is_plain(name, value):
                yield match[1], value


def _is_plain(name: str, value: str) -> bool:
    """Outside a file for secrets, such a name often has a label, a field's name or code."""
    if not _SURE_NAME.search(name):
        return re.fullmatch(r"[\w+/=-]+", value) is not None and _is_random(value)
    may_be_words = "pass" in name and not re.search(r"[.(\[]", value)
    return " " not in value and (may_be_words or not is_made_of_words(value))


def _value_at(name: re.Match[str], may_be_bare: bool) -> Iterator[str]:
    text, start = name.string, name.end()
    if quoted := _QUOTED.match(text, start):
        readings = [written := quoted[quoted.lastindex or 0]]
        if quoted[1]:
            with suppress(ValueError):
                readings.append(json.loads(f'"{written}"', strict=False))
        for first, *later in (reading.split("\n") for reading in readings):
            yield first
            # A quote that was left open would swallow the settings below it.
            yield from takewhile(lambda line: not re.match(r"[\w ]+=[^=]", line), later)
    elif may_be_bare:
        is_inner = text[name.start() - 1 : name.start()] in (";", "&", "?")
        end = r"<" if name[2] == ">" else r"[;&\"'\s]" if is_inner else r"[ \t]#"
        bare = re.match(rf"[\"']?(.*?)(?:{end}|\n|\Z)", text[start : start + _LONGEST_BARE])
        if bare and not bare[1].startswith(("{", "[")):
            yield bare[1]


def _in_urls(text: str) -> Iterator[tuple[str, str]]:
    for url in _URL.finditer(text):
        user, _, password = (url["login"] or "").partition(":")
        yield from ((":", each) for each in (password, unquote(password)))
        if _is_random(user):
            yield "", user


def _random_words(text: str) -> Iterator[str]:
    """Under almost any name. In a URL, a webhook's path may be one, and the host never is."""
    text = _SIMPLE_SETTING.sub(lambda line: "" if _is_open(line[1]) else line[0], text)
    text = _PUBLIC_KEY.sub(" ", _PRIVATE_KEY.sub(" ", _unfolded(text)))
    text = _URL.sub(lambda url: f" {url['rest'].replace('/', ' ')}", text)
    words = re.findall(r"[\w+/.~-]{16,}+(?:==?(?![\w\"']))?", text)
    names = (_PATH, _DOTTED_NAME)
    return (
        word for word in words if _is_random(word) and not any(n.fullmatch(word) for n in names)
    )


def _is_random(word: str) -> bool:
    """It often switches between digits, capitals and small letters, as no name does."""
    switches = re.findall(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])", word)
    return len(word) >= 16 and len(switches) >= max(4, len(word) / 7) and not is_made_of_words(word)


def _unfolded(text: str) -> str:
    """JSON and dotenv write a key on one line, with escapes for its line breaks."""
    return re.sub(r"\\+[rn]", "\n", text).replace("\\/", "/")
