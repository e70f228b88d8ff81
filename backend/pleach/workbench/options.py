"""What a person can ask for when they start a run or carry one on."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Options:
    settings: dict[str, Any] = field(default_factory=dict)
    """In the shape of `config.toml`, and stronger than every other source."""
    env_file: str | None = None
    remember: bool = False
    """Keep the grants in `settings` for this project's later runs."""
    yes: bool = False
    with_ignored: bool = False
    include_dirty: bool = False
