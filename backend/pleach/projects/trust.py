"""Consent to a workflow that acts outside the sandbox, which the server found or a bundle holds."""

from hashlib import sha256
from pathlib import Path

from pleach.errors import NeedsPerson
from pleach.graph.reach import Reach, reach_of
from pleach.graph.schema.workflow import Graph
from pleach.nodes.support.handlers import source_of
from pleach.projects.handle import ProjectHandle
from pleach.projects.local_files import used_on_the_host
from pleach.store.blobs import write_whole
from pleach.store.cache import digest
from pleach.store.moves import moved, moves_of


def version_of(handle: ProjectHandle, file: Path, graph: Graph) -> str:
    """A digest of the workflow, its subworkflows, and the local code that it runs on the host."""
    named = reach_of(graph, file.parent).handlers
    own = [source_of(name, folder, handle.root) for folder, name in named]
    # The order is a stored format: in another, enabled triggers would stop until enabled again.
    sources = own + [
        path for path in used_on_the_host(graph, file, handle.root).code if path not in own
    ]
    code = [sha256(source.read_bytes()).hexdigest() for source in sources if source]
    return digest([graph.as_written(), code])


def is_trusted(handle: ProjectHandle, file: Path, graph: Graph) -> bool:
    record = _record(handle, file)
    agreed = record.exists() and record.read_text() == version_of(handle, file, graph)
    return agreed or not reach_of(graph).lines()


def require_trust(handle: ProjectHandle, file: Path, graph: Graph, given: str | bool) -> None:
    """`given` is the version that a person has agreed to, or True for whatever it is now."""
    if given in (True, version := version_of(handle, file, graph)):
        write_whole(_record(handle, file), version.encode())
    elif not is_trusted(handle, file, graph):
        cause = f"{file.name} acts outside the sandbox, and is new or has changed"
        detail = "\n".join(f"It {line}" for line in reach_of(graph).lines())
        raise NeedsPerson(cause, "read it, and start it again with `trust`", detail=detail)


def require_trust_in_bundle(reach: Reach, isolated: bool, given: bool) -> list[str]:
    """Returns what was agreed to. It is asked on restoring, since many things can resume a run."""
    lines = [*reach.lines(), *([] if isolated else ["works in the project folder itself"])]
    if lines and not given:
        raise NeedsPerson(
            "nothing was restored: if it is resumed, this run acts outside an isolated workspace",
            "if you trust where it came from, restore it again with `--trust`",
            # On one line, since the terminal leaves out the middle of a long detail.
            detail="It " + "; ".join(" ".join(line.split()) for line in lines),
        )
    return lines


def _record(handle: ProjectHandle, file: Path) -> Path:
    """The file that holds the trusted version. Its name may date from before the project moved."""
    paths = [str(file)]
    for old, new, _ in reversed(moves_of(handle.folder)):
        paths.append(moved(paths[-1], new, old))
    records = [handle.folder / "trusted" / digest(path) for path in paths]
    return next(filter(Path.exists, records), records[0])
