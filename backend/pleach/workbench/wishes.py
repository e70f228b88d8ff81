"""What a person can ask of a run, whether or not a process is carrying it on just now."""

from typing import Any

from msgspec import Struct


class _Wish(Struct, frozen=True, tag=True): ...


class Approve(_Wish, frozen=True): ...


class Reject(_Wish, frozen=True): ...


class Pause(_Wish, frozen=True):
    node: str | None = None


class Continue(_Wish, frozen=True):
    node: str | None = None
    settings: dict[str, Any] = {}


class Cancel(_Wish, frozen=True):
    node: str | None = None


class Steer(_Wish, frozen=True):
    messages: dict[str, str]
    """By node. A task that has finished is followed up."""


class Retry(_Wish, frozen=True):
    node: str


class Replan(_Wish, frozen=True):
    text: str


class Revise(_Wish, frozen=True):
    definition: dict[str, Any]


class Configure(_Wish, frozen=True):
    settings: dict[str, Any]


class Forward(_Wish, frozen=True):
    node: str
    port: int


Wish = (
    Approve
    | Reject
    | Pause
    | Continue
    | Cancel
    | Steer
    | Retry
    | Replan
    | Revise
    | Configure
    | Forward
)
