"""From a mirror's URL to a connection, with its password kept out of every message."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from urllib.parse import quote, unquote

from pleach.errors import InputError, PleachError
from pleach.graph.references import Secret, fill_text
from pleach.integrations.mirrors.interface import Mirror
from pleach.projects.handle import ProjectHandle
from pleach.settings import sources
from pleach.settings.folders import config_file
from pleach.settings.mirrors import KINDS, SCHEMES, passwords_in, require_fit_to_store
from pleach.settings.redactor import Redactor

_STRAY_AT_SIGN = re.compile(r"://.*[/?#@].*@", re.DOTALL)
_LONGEST_REASON = 400


@dataclass(frozen=True)
class Address:
    """A mirror's URL, which is filled in with its secrets only in order to connect."""

    name: str
    """The URL as it was written, which is safe to show and to store."""
    env: Mapping[str, str] = field(repr=False)

    def __post_init__(self) -> None:
        require_fit_to_store(self.name)

    @property
    def kind(self) -> str:
        if kind := KINDS.get(self._url().partition("://")[0]):
            return kind
        raise InputError(f"{self.name} holds no mirror's URL", f"one starts with {SCHEMES}")

    @contextmanager
    def connected(self) -> Iterator[Mirror]:
        """Whatever goes wrong meanwhile becomes a `PleachError`."""
        url, kind = self._url(), self.kind
        passwords = passwords_in(url)
        if passwords and _STRAY_AT_SIGN.search(url):  # A client would quote a part of it as a host.
            hint = "percent-encode any `@`, `/`, `?` or `#` in its password"
            raise InputError(f"the URL of the mirror {self.name} is ambiguous", hint)
        try:
            module = import_module(f"{__package__}.{kind}")
        except ImportError as error:
            cause = f"the mirror {self.name} needs a package that is not installed: {error}"
            hint = f"install Pleach with its `{kind}` extra"
            raise InputError(cause, hint) from None
        try:
            with closing(module.connect(url)) as mirror:
                yield mirror
        except PleachError:
            raise
        except Exception as error:  # Each client has errors of its own, and may repeat the URL.
            said = Redactor([*passwords, *map(unquote, passwords)])(str(error))
            cause = f"the mirror {self.name} failed: {_one_line(said) or type(error).__name__}"
            raise PleachError(cause, "check that it is up, and that its URL is right") from None

    def _url(self) -> str:
        """A value that stands for a user, a password or an option is percent-encoded."""
        login, at, rest = self.name.rpartition("@")
        place, mark, options = rest.partition("?")
        if self.name.startswith("jsonl:"):
            return fill_text(self.name, {}, self._value)
        encoded = partial(fill_text, scope={}, reveal=lambda hole: quote(self._value(hole), ""))
        return encoded(login) + at + fill_text(place, {}, self._value) + mark + encoded(options)

    def _value(self, hole: Secret) -> str:
        if not self.env.get(hole.name):
            cause = f"the mirror {self.name} needs `{hole.name}`, which is not set"
            raise InputError(cause, f"export it, or run `pleach secret set {hole.name}`")
        return self.env[hole.name]


def chosen(
    handle: ProjectHandle, urls: Sequence[str] = (), env_file: str | None = None
) -> list[Address]:
    """The mirrors at these URLs, or else those in the settings."""
    env = sources.environment(env_file)
    urls = urls or sources.load(handle.root, env).mirrors
    if not urls:
        hint = f'name one with `--mirror URL`, or add `mirrors = ["URL"]` to {config_file()}'
        raise InputError("there is no mirror", hint)
    return [Address(url, env) for url in dict.fromkeys(urls)]


def _one_line(text: str) -> str:
    """A server's words, made safe and short for a terminal."""
    return "".join(filter(str.isprintable, " ".join(text.split())))[:_LONGEST_REASON]
