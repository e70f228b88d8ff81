"""Keeps what a project, a workflow or a bundle asks for within what the user has set.

Any of them may come from anyone. Each can make a run stricter, and only a flag can make it looser.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import le
from typing import Any, get_args

from pleach.settings.schema import BudgetSettings, LimitSettings, Network, Role, Settings

Table = dict[str, Any]

OVERRULED_HINT = "to allow it, change your own settings, or give it for one run"


def _in_order(*strictest_first: object) -> Callable[[Any, Any], bool]:
    return lambda wanted, users: strictest_first.index(wanted) <= strictest_first.index(users)


def _does_no_more(wanted: str, users: str) -> bool:
    return wanted in ("none", {"commit": "files", "pr": "branch"}.get(users))


_IS_STRICTER: dict[str, Callable[[Any, Any], bool]] = {
    "approve": _in_order("manual", "auto"),
    "review": _in_order(True, False),
    "cache_replies": _in_order(False, True),
    "keep_awake": _in_order(False, True),
    "offer_auto": _in_order(False, True),
    "workspace": _in_order("isolated", "shared"),
    "sandbox.network": _in_order(*get_args(Network)),
    "publish": _does_no_more,
    # Nothing can be told from a command's text.
    **dict.fromkeys(("check", "build", "lint"), lambda wanted, users: False),
    "jobs": le,
    "max_steps": le,
    **{f"budget.{name}": le for name in BudgetSettings.model_fields},
    **{f"limits.{name}": le for name in LimitSettings.model_fields},
    **{f"roles.{name}.timeout": le for name in get_args(Role)},
}
"""Every setting that has a stricter and a looser side."""

_GUARDS = ("budget.", "limits.", "sandbox.")
"""Their defaults protect a user who has set nothing."""


@dataclass(frozen=True)
class Overruled:
    """A setting that was asked for and does not apply."""

    origin: str
    key: str
    wanted: Any
    kept: Any

    def __str__(self) -> str:
        if self.key == "check":
            return f"{self.origin} cannot replace your check, `{self.kept}`, so both must pass"
        if self.key == "exclude":
            return f"`{self.wanted}` in {self.origin} brings back nothing that you `exclude`"
        asked = f"{self.origin} asks for `{self.key} = {_shown(self.wanted)}`"
        return f"{asked}, but cannot loosen your settings, so {_shown(self.kept)} applies"


def overruled(
    origin: str, asked: Settings, user: Settings, *, unbidden: bool = False
) -> Iterator[Overruled]:
    """`unbidden` is for a file that applies without being named, which some defaults bind too."""
    for key, is_stricter in _IS_STRICTER.items():
        wanted, users = _value(asked, key), _value(user, key)
        if not _is_set(asked, key) or wanted == users:
            continue
        if unbidden and (key, wanted) == ("workspace", "shared"):
            yield Overruled(origin, key, wanted, users or "the default")
            continue
        guarded = unbidden and (key.startswith(_GUARDS) or (key, wanted) == ("publish", "pr"))
        binding = (_is_set(user, key) or guarded) and users not in (None, "")
        if binding and (wanted is None or not is_stricter(wanted, users)):
            yield Overruled(origin, key, wanted, users)
    # Only a graph is reviewed.
    if _is_set(user, "review") and user.review and user.mode == "graph" != asked.mode:
        yield Overruled(origin, "mode", asked.mode, user.mode)
    for pattern in asked.exclude if user.exclude else ():
        if pattern.startswith("!"):
            yield Overruled(origin, "exclude", pattern, user.exclude)


def unless_flagged(found: list[Overruled], flags: Table) -> list[Overruled]:
    """Where a flag decides, neither file's value applies, and there is nothing to say."""
    return [each for each in found if without(flags, each.key) == flags]


def without(table: Table, key: str) -> Table:
    """A copy that lacks a dotted key."""
    first, _, rest = key.partition(".")
    if rest and first in table:
        return table | {first: without(table[first], rest)}
    return {name: value for name, value in table.items() if name != first}


def _value(settings: Settings, key: str) -> Any:
    return reduce(getattr, key.split("."), settings)


def _is_set(settings: Settings, key: str) -> bool:
    *section, name = key.split(".")
    return name in reduce(getattr, section, settings).model_fields_set


def _shown(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value).lower()
