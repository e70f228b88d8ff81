"""Workflows to start from. Each is valid as it lies here, beside its evaluation.

A template is a workflow file that is copied into the user's project. `projects` writes a Python app
and its test instead.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pleach.config.options import Options
from pleach.errors import InputError, suggest
from pleach.graph.editing.document import Document, create
from pleach.graph.editing.value_text import as_block
from pleach.graph.schema.workflow import with_inner_nodes
from pleach.projects.handle import ProjectHandle

_NAMES = (
    *("blank", "agent", "approval", "pipeline", "review", "fanout", "triage", "inbox", "digest"),
    *("issueops", "watchdog", "review-and-synthesize", "feature", "bugfix", "migration"),
)


@dataclass(frozen=True)
class Template:
    """One of the example workflows that come with Pleach, with its evaluation."""

    name: str

    @property
    def workflow(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.yaml")

    @property
    def evaluation(self) -> Path:
        return self.workflow.with_suffix(".eval.yaml")

    @property
    def description(self) -> str:
        return str(Document(self.workflow).data["description"])


@dataclass(frozen=True)
class Created:
    """The files that were written from a template."""

    workflow: Path
    evaluation: Path
    model: str | None


def templates() -> list[Template]:
    return [Template(name) for name in _NAMES]


def template_named(name: str) -> Template:
    if name not in _NAMES:
        raise InputError(f"there is no template `{name}`", suggest(name, _NAMES))
    return Template(name)


def create_from(handle: ProjectHandle, template: str, path: Path, options: Options) -> Created:
    """`path` need not end in `.yaml`."""
    source = template_named(template)
    if not path.name.strip(". ") or path.suffix.lower() == ".json":
        raise InputError(f"`{path}` cannot name a workflow", "give a name such as `notes`")
    if path.suffix.lower() not in (".yaml", ".yml"):
        path = path.with_name(f"{path.name}.yaml")
    cases = path.with_suffix(".eval.yaml")
    if taken := [each for each in (path, cases) if each.exists()]:
        raise InputError(f"{taken[0]} already exists", "choose another name")

    workflow, evaluation = Document(source.workflow), Document(source.evaluation)
    workflow.data["name"] = path.stem
    asking = _asking(workflow, evaluation)
    model = _users_model(handle, options) if asking else None
    for node in asking if model else ():
        node["model"] = model
    for trigger in workflow.data.get("triggers", ()):
        if "path" in trigger:  # Two workflows from one template must not share a hook.
            trigger["path"] = re.sub(r"[^A-Za-z0-9_-]+", "-", path.stem)
    heading = as_block({"dataset": path.stem, "workflow": path.name})
    create(path, workflow.text)
    create(cases, evaluation.text.replace("\ncases:", f"\n{heading}\ncases:", 1))
    return Created(path, cases, model)


def _asking(workflow: Document, evaluation: Document) -> list[dict[str, Any]]:
    """The nodes and the judges that call a model, as they are written."""
    nodes = zip(workflow.compiled().graph.nodes, workflow.data["nodes"], strict=True)
    found = [
        written.get("node", written)
        for node, written in nodes
        if any(each.calls_a_model for each in with_inner_nodes(node))
    ]
    expected = (case["expect"] for case in evaluation.data["cases"])
    return found + [each["judge"] for each in expected if "judge" in each]


def _users_model(handle: ProjectHandle, options: Options) -> str | None:
    """None leaves it to each run: there is none yet, or an outside agent does the work."""
    from pleach.config.run_config import config_without_a_run  # Slow to import.

    config = config_without_a_run(handle, options)
    chosen = config.roster.assign("node")
    if named := options.settings.get("model"):
        if not chosen.is_outside and "/" not in named:
            raise InputError(f"the model `{named}` names no provider", "write it as PROVIDER/NAME")
        return str(named)
    with suppress(InputError):
        return None if chosen.is_outside else chosen.model or config.catalog.default
    return None
