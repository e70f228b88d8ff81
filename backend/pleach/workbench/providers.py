"""Lists, finds and adds model providers."""

import re
from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from urllib.parse import urlsplit

from pleach.errors import InputError
from pleach.models.catalog import Catalog
from pleach.models.discovery import chat_models, list_models, scan
from pleach.models.providers import DEMO, LOCAL, Provider
from pleach.settings import sources
from pleach.settings.editing import update
from pleach.settings.schema import Settings
from pleach.settings.secrets import remove_secret, set_secret
from pleach.workbench.bench import Bench


def catalog(bench: Bench, env_file: str | None) -> Catalog:
    env = sources.environment(env_file)
    return Catalog(sources.load(bench.root, env), env)


def users_catalog() -> Catalog:
    return Catalog(sources.of_user(), sources.environment())


def with_models() -> list[Provider]:
    """The providers. A server that is set up with no list of models is asked for one."""
    settings, known = sources.of_user(), users_catalog().providers.values()
    set_up = (p for p in known if p.key or p.name in settings.providers)
    found = scan(p for p in set_up if p.lists_models and not p.models)
    return [replace(p, models=p.models or tuple(chat_models(found.get(p.name, ())))) for p in known]


def connect(name: str | None, url: str | None, key: str | None) -> None:
    """Adds a server or a hosted provider's key, as the page does: here the key itself is kept."""
    known = users_catalog().providers.get(name or "")
    if key and not re.fullmatch(r"[!-~]+", key):
        raise InputError("that key has spaces or other odd characters in it", "copy it again")
    if url is None and known and not known.key_variables and known.base_url:
        url = known.base_url
    if url is not None:
        # Named for the address, so that a key is never sent to a server that it was not given for.
        variable = (
            f"PLEACH_KEY_{sha256(_address(url).encode()).hexdigest()[:8].upper()}" if key else None
        )
        add(url, name, variable, False, {variable or "": key or ""})
    elif known and known.key_variables and key:
        variable = known.key_variables[0]
    else:
        hint = "give a hosted provider's name and its key, or a server's address"
        raise InputError("there is nothing to add", hint)
    if variable and key:
        set_secret(variable, key)


def remove(name: str) -> None:
    provider = users_catalog().providers.get(name)
    if provider is None:
        raise InputError(f"there is no provider `{name}`", "see the list of providers")
    for variable in provider.key_variables:
        remove_secret(variable)
    settings = sources.of_user()

    def dropped(model: str | None) -> dict[str, None]:
        return {"model": None} if model and model.startswith(f"{name}/") else {}

    roles = {role: dropped(given.model) for role, given in settings.roles if dropped(given.model)}
    update(
        {
            "providers": {name: None},
            **dropped(settings.model),
            **({"roles": roles} if roles else {}),
        }
    )


def add(
    url: str, name: str | None, key_variable: str | None, anthropic: bool, env: Mapping[str, str]
) -> Provider:
    """Saves a server that has answered with its models, and the name of its key's variable."""
    url = _address(url)
    if name is not None and (not re.fullmatch(r"[\w.-]+", name) or name == DEMO.name):
        raise InputError(
            f"`{name}` cannot name a provider", "use another, of letters, digits and `-`"
        )
    if key_variable and not env.get(key_variable):
        hint = "give the name of a variable that holds the key, not the key itself"
        raise InputError("the variable named by --api-key-env is not set", hint)

    keys = (key_variable,) if key_variable else ()
    protocol = "anthropic" if anthropic else "compatible"
    server = Provider(name or "", protocol, keys, key=env.get(key_variable or ""))  # type: ignore[arg-type]
    bare = url.removesuffix("/v1")
    for base_url in [bare] if anthropic else dict.fromkeys([url, f"{bare}/v1"]):
        listing = list_models(replace(server, base_url=base_url))
        if listing is not None:
            break
    else:
        hint = "give the address of an OpenAI-compatible API, which usually ends in /v1"
        raise InputError(f"{url} answers, but not with a list of models", hint)
    if not (models := chat_models(listing)):
        raise InputError(
            f"the server at {base_url} has no chat model", "load one, then add it again"
        )

    name = name or _free_name(base_url, sources.of_user())
    saved = {
        "base_url": base_url,
        "protocol": "anthropic" if anthropic else "openai",
        "models": models,
    }
    update({"providers": {name: saved | {"api_key_env": key_variable}}})
    return replace(server, name=name, base_url=base_url, models=tuple(models))


def _address(text: str) -> str:
    url = (text if "://" in text else f"http://{text}").rstrip("/")
    hint = "write it like http://localhost:8080/v1"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"`{text}` is not a web address", hint)
    if parts.username:
        raise InputError(
            "the address holds a login, which would be saved", "use --api-key-env instead"
        )
    return url.removesuffix("/chat/completions").removesuffix("/models")


def _free_name(url: str, settings: Settings) -> str:
    for name, provider in settings.providers.items():
        if provider.base_url == url:
            return name
    parts = urlsplit(url)
    stem = re.sub(r"\W+", "-", parts.hostname or "")
    if parts.hostname in ("localhost", "127.0.0.1", "::1"):
        usual = (p.name for p in LOCAL if urlsplit(p.base_url or "").port == parts.port)
        stem = next(usual, "local")
    names = (stem, *(f"{stem}{number}" for number in range(2, len(settings.providers) + 3)))
    return next(name for name in names if name not in settings.providers)
