"""Consent to a workflow that the server found, and that acts outside the sandbox."""

from hashlib import sha256
from pathlib import Path

from pleach.errors import NeedsPerson
from pleach.graph.reach import reach_of
from pleach.graph.schema import Graph
from pleach.nodes.handlers import source_of
from pleach.store.blobs import write_whole
from pleach.store.cache import digest
from pleach.workbench.bench import Bench


def version_of(bench: Bench, file: Path, graph: Graph) -> str:
    """It changes with the file, its subworkflows and its handlers' own files."""
    named = reach_of(graph, file.parent).handlers
    sources = (source_of(name, folder, bench.root) for folder, name in named)
    code = [sha256(source.read_bytes()).hexdigest() for source in sources if source]
    return digest([graph.as_written(), code])


def is_trusted(bench: Bench, file: Path, graph: Graph) -> bool:
    record = _record(bench, file)
    agreed = record.exists() and record.read_text() == version_of(bench, file, graph)
    return agreed or not reach_of(graph).lines()


def require_trust(bench: Bench, file: Path, graph: Graph, given: str | bool) -> None:
    """`given` is the version that a person has agreed to, or True for whatever it is now."""
    if given in (True, version := version_of(bench, file, graph)):
        write_whole(_record(bench, file), version.encode())
    elif not is_trusted(bench, file, graph):
        cause = f"{file.name} acts outside the sandbox, and is new or has changed"
        detail = "\n".join(f"It {line}" for line in reach_of(graph).lines())
        raise NeedsPerson(cause, "read it, and start it again with `trust`", detail=detail)


def _record(bench: Bench, file: Path) -> Path:
    return bench.folder / "trusted" / digest(str(file))
