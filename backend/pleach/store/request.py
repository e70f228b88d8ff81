"""What a person asked for. It is kept with the run, so that any process can carry the run on."""

from typing import Any, Literal

from msgspec import Struct

Backend = Literal["overlay", "worktree"]


class Attachment(Struct, frozen=True, omit_defaults=True):
    name: str
    blob: str
    media_type: str | None = None
    """Without one, the blob is text. With one, it is bytes in Base64."""


class Request(Struct, frozen=True, omit_defaults=True):
    goal: str = ""
    file: str | None = None
    """The workflow that was run. Without one, the graph is a plan, and holds no references."""
    path: str | None = None
    """That file in full, whose folder holds its handlers."""
    providers: dict[str, Any] = {}
    secrets: tuple[str, ...] = ()
    """The names of those that it reads, and of the variables that count as secrets."""
    text: str = ""
    conversation: str | None = None
    """The first run of the conversation that this one follows up."""
    earlier: str = ""
    attachments: tuple[Attachment, ...] = ()
    state: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    """The flags, in the shape of `config.toml`. The other sources are read again on a resume."""
    default_model: str | None = None
    """So that a resume in another shell does not quietly change the provider."""
    backend: Backend = "overlay"
    """An unfinished step's files can be found again only by the same kind of workspace."""
    env_file: str | None = None
    detected_checks: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """What the base lacks, because it is excluded or unreadable."""
    model_outranks_nodes: bool = False
    """A model given on a resume replaces those that nodes name, which may be why it stopped."""
    yes: bool = False
    """Given at the start, for whatever may come up."""
    approved: bool = False
    """Given later, to a question that was asked. It lasts until the run stops again."""
    no_cache: bool = False
    with_ignored: bool = False
    include_dirty: bool = False

    @property
    def title(self) -> str:
        return self.goal or self.file or ""
