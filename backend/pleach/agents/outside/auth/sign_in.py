"""What an outside agent is given in place of its sign-in: the same files, with placeholders.

The host keeps the real credentials, each bound to its provider's address. What cannot be replaced
so is shared as it is, but only with the user's consent.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from pleach.agents.outside.auth.config_files import SECRET_KEY, Document, content_of, parse, written
from pleach.agents.outside.auth.credentials import KEY_HEADERS, Credential, Provider, Value
from pleach.agents.outside.programs import Program
from pleach.errors import InputError
from pleach_sandbox.network_rules import may_be_public

_URL_KEY = re.compile(r"(?i)\w*base_?url|api|endpoint")
_AZURE_KEY = re.compile(r"resourceName|AZURE_OPENAI_RESOURCE_NAME")
_HEADERS_KEY = re.compile(r"(http_)?headers")
_PLAIN_HEADER = re.compile(
    r"(?i)user-agent|accept.*|content-type|.*(referer|title|version|beta|organization|project)"
)
_MODELS_KEY = re.compile(r"models|modelOverrides")

Resolver = Callable[[str], Value]
"""Reads a setting as the agent would, with its variables, files and commands."""


@dataclass
class SignIn:
    """The files and variables that an agent is given, and the real credentials behind them."""

    program: Program
    users_env: Mapping[str, str]
    argv: Sequence[str]
    """What starts the program on the host."""
    model: str | None
    documents: dict[str, Document] = field(default_factory=dict)
    """The agent's settings and credentials, by their names in its home."""
    copies: dict[str, bytes] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    """More variables, each of which names a file in its home."""
    providers: list[Provider] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    """Names each real credential that is among all this, in words for the user."""
    granted: list[str] = field(default_factory=list)
    """The hosts at which the agent uses those."""
    is_direct: bool = False
    """Its requests for a model do not pass through the gateway, so nothing in them is masked."""

    def read(self, name: str) -> Document:
        """The part of one of the user's files that the agent may be told of."""
        file = self.program.users_file(name, self.users_env)
        content = content_of(file) or b""
        keys = {**self.program.config, **self.program.sign_in}.get(name, ())
        if (document := parse(name, content, keys)) is None and content.strip():
            hint = f"correct it, so that {self.program.title} starts in a terminal"
            raise InputError(f"cannot read the settings in {file}", hint)
        return document or {}

    def files(self) -> dict[str, bytes]:
        overrides = self.program.overrides
        names = [*filter(self.documents.get, self.documents), *overrides]
        merged = {
            name: {**self.documents.get(name, {}), **overrides.get(name, {})} for name in names
        }
        return {name: written(name, each) for name, each in merged.items()} | self.copies

    def route(self, url: str, credentials: list[Credential]) -> str:
        """Lets those credentials go to that base URL. Gives the URL by which the agent gets there.

        Only HTTPS to a name is sure to pass through the sandbox's proxy, so all else gets an alias.
        """
        try:
            real = urlsplit(url)
            host, port = real.hostname or "", real.port or 443
        except ValueError:
            host = ""
        if not host:
            raise InputError(
                f"a provider in the settings of {self.program.title} has a bad address",
                "write it as https://HOST/PATH",
            )
        is_name = may_be_public(host.removeprefix("*.")) and re.search(r"\.[a-z]+$", host)
        if real.scheme == "https" and is_name and not (real.username or real.query):
            self.providers.append(Provider(host, port, real, credentials))
            return url
        alias = f"provider-{len(self.providers)}.pleach.invalid"
        self.providers.append(Provider(alias, 443, real, credentials))
        return f"https://{alias}{real.path}"


@dataclass
class Account:
    """Gathers one provider's credentials and addresses, which may lie in several files."""

    sign_in: SignIn
    resolve: Resolver = str
    credentials: list[Credential] = field(default_factory=list)
    has_url: bool = False

    def add(self, credential: Credential) -> str:
        self.credentials.append(credential)
        return credential.placeholder

    def route(self, urls: Iterable[str]) -> None:
        for url in urls:
            self.sign_in.route(url, self.credentials)

    def replaced(self, value: Any, key: str = "", in_models: bool = False) -> Any:
        """Part of a provider's settings, with placeholders, and URLs that reach the gateway."""
        match value:
            case dict() if _HEADERS_KEY.fullmatch(key):
                return {name: self._header(name, text) for name, text in value.items()}
            case dict() if key == "query_params":
                return {
                    name: self._secret(text, (f"?{name}",)) if SECRET_KEY.search(name) else text
                    for name, text in value.items()
                }
            case dict():
                in_models |= bool(_MODELS_KEY.fullmatch(key))
                return {name: self.replaced(each, name, in_models) for name, each in value.items()}
            case list():
                in_models |= bool(_MODELS_KEY.fullmatch(key))
                return [self.replaced(each, key, in_models) for each in value]
            case str() if _URL_KEY.fullmatch(key):
                if isinstance(url := self.resolve(value), str) and re.match(r"https?://", url):
                    self.has_url = True
                    return self.sign_in.route(url, self.credentials)
            case str() if _AZURE_KEY.fullmatch(key):
                self.has_url = True
                self.route([f"https://{self.resolve(value)}.openai.azure.com"])
            case str() if key == "env_key":  # It names a variable that is not set.
                pass
            # A model's own options, such as `stop_token`, go into the body of a request.
            case str() if key == "apiKey" or (SECRET_KEY.search(key) and not in_models):
                return self._secret(value, KEY_HEADERS)
        return value

    def _header(self, name: str, text: Any) -> Any:
        return text if _PLAIN_HEADER.fullmatch(name) else self._secret(text, (name.lower(),))

    def _secret(self, text: Any, places: tuple[str, ...]) -> Any:
        value = self.resolve(text) if isinstance(text, str) else ""
        return self.add(Credential(value, places)) if value else text
