"""What a JavaScript package says of itself: its scripts, its manager and its workspace."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from pleach.workspace.packages import Package

_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
}
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_CALLS = re.compile(r"\b(?:p?npm|yarn|bun|run-[sp]|npm-run-all2?)\b([^&|;]*)")


def manager_of(package: Package) -> str:
    for each in package.lineage:
        pinned = str(each.package_json.get("packageManager")).partition("@")[0]
        locked = (manager for name, manager in _MANAGERS.items() if each.has(name))
        if found := pinned if pinned in _MANAGERS.values() else next(locked, None):
            return found
    return "npm"


def dependencies_of(package: Package) -> list[str]:
    return [name for kind in _DEPENDENCIES for name in _table(package, kind)]


def script_of(package: Package, name: str) -> str:
    """The script, and those of its package that it calls. Empty if it is missing or never ends."""
    scripts = {key: str(text) for key, text in _table(package, "scripts").items()}
    called = [name] if name in scripts else []
    for caller in called:
        words = re.findall(r"[\w:.*-]+", " ".join(_CALLS.findall(scripts[caller])))
        patterns = [f"pre{caller}", f"post{caller}", *(word.lstrip(":") for word in words)]
        called += (
            key
            for key in scripts
            if key not in called and any(fnmatchcase(key, pattern) for pattern in patterns)
        )
    text = "\n".join(scripts[key] for key in called)
    return "" if re.search(r"--watch(?![\w=-]| false)", text) else text


def members_of(package: Package) -> list[Package]:
    """The packages of the workspace whose top it is, each after those that it depends on."""
    found: dict[Package, None] = {}
    for pattern in sorted(_member_patterns(package), key=lambda pattern: pattern.startswith("!")):
        parts = [part for part in pattern.removeprefix("!").split("/") if part not in ("", ".")]
        for match in _matching(package, parts):
            if pattern.startswith("!"):
                found.pop(match, None)
            elif match is not package and match.package_json:
                found[match] = None
    return _in_dependency_order(list(found)) if found else []


def _table(package: Package, key: str) -> dict[str, Any]:
    return table if isinstance(table := package.package_json.get(key), dict) else {}


def _member_patterns(package: Package) -> list[str]:
    listed = (
        package.yaml("pnpm-workspace.yaml").get("packages")
        or _table(package, "workspaces").get("packages")
        or package.package_json.get("workspaces")
    )
    return [*map(str, listed)] if isinstance(listed, list) else []


def _matching(package: Package, parts: list[str]) -> Iterator[Package]:
    if not parts:
        yield package
        return
    if parts[0] == "**":
        yield from _matching(package, parts[1:])
    for name, child in package.children.items():
        if name != "node_modules" and fnmatchcase(name, parts[0]):
            yield from _matching(child, parts if parts[0] == "**" else parts[1:])


def _in_dependency_order(members: list[Package]) -> list[Package]:
    import networkx

    named = {str(member.package_json.get("name")): n for n, member in enumerate(members)}
    needs: networkx.DiGraph[int] = networkx.DiGraph()
    needs.add_nodes_from(range(len(members)))
    for n, member in enumerate(members):
        needs.add_edges_from((n, named[name]) for name in dependencies_of(member) if name in named)
    # Unlike a topological sort, this allows the cycles that package managers do.
    return [members[n] for n in networkx.dfs_postorder_nodes(needs)]
