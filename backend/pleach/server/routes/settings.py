from typing import Any

from fastapi import APIRouter

from pleach.errors import InputError
from pleach.server import bodies, views
from pleach.server.finding import InProject
from pleach.settings import editing, secrets, sources
from pleach.workbench import doctor, providers
from pleach.workbench.doctor import Finding

router = APIRouter()


@router.get("/settings")
def read_settings() -> views.SettingsView:
    settings, stored = sources.of_user(), secrets.where_kept()
    listed = [
        views.ProviderView(
            name=provider.name,
            base_url=provider.base_url,
            models=list(provider.models),
            key_variable=next(iter(provider.key_variables), None),
            has_key=bool(provider.key),
            ready=provider.ready,
            saved=provider.name in settings.providers
            or not stored.keys().isdisjoint(provider.key_variables),
        )
        for provider in providers.with_models()
    ]
    first = next((f"{p.name}/{p.models[0]}" for p in listed if p.ready), None)
    default = sources.environment().get("PLEACH_MODEL") or settings.model or first
    return views.SettingsView(settings=settings, providers=listed, default_model=default)


@router.patch("/settings")
def change_settings(changes: dict[str, Any]) -> views.SettingsView:
    # Or a stored key could be made to follow a provider to another address.
    if changes.keys() & {"providers", "projects"}:
        raise InputError("`providers` and `projects` are not changed here", "use /api/providers")
    editing.update(changes)
    return read_settings()


@router.post("/providers")
def add_provider(body: bodies.NewProvider) -> views.SettingsView:
    providers.connect(body.name or None, body.url or None, (body.key or "").strip() or None)
    return read_settings()


@router.delete("/providers/{name}")
def remove_provider(name: str) -> views.SettingsView:
    providers.remove(name)
    return read_settings()


@router.post("/providers/scan")
def scan_for_providers() -> list[str]:
    found = providers.users_catalog().scan()
    return [f"{name}/{model}" for name, listing in found.items() for model in listing]


@router.post("/providers/test")
def test_model(bench: InProject, body: bodies.ModelTest) -> list[Finding]:
    return doctor.examine_model(bench, body.model)
