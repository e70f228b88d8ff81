"""Two graphs: one with a drawing of each run, for queries, and one with its entries.

Only labels and edge types, which are Pleach's own words, are ever part of a query's text.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, get_args
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from falkordb import Edge, FalkorDB, Graph, Node, Path
from redis import ResponseError

from pleach.errors import InputError
from pleach.integrations.mirrors.interface import PATIENCE, Entry, Mirror
from pleach.integrations.mirrors.property_graph import Drawer, Drawing, Label
from pleach.store.run import Run

_APPEND = """
MERGE (run:RUN {id: $run}) ON CREATE SET run.length = 0, run.started = $time
WITH run WHERE run.length = $after
SET run.length = $after + size($entries)
WITH run UNWIND $entries AS entry
CREATE (:EVENT {key: entry.key, run: $run, entry: entry.line})
"""
_AT_ONCE = 500
_NO_SUCH_GRAPH = "empty key"


def connect(url: str) -> Mirror:
    parts = urlsplit(url)
    options = dict(parse_qsl(parts.query))
    if (messages := options.pop("messages", "false")) not in ("true", "false"):
        raise InputError("a mirror's `messages` is neither true nor false", "use `?messages=true`")
    server = parts._replace(path="", query=urlencode(options)).geturl()
    client = FalkorDB.from_url(server, socket_timeout=PATIENCE, socket_connect_timeout=PATIENCE)
    return Graphs(client, unquote(parts.path.strip("/")) or "pleach", messages == "true")


class Graphs(Mirror):
    """A mirror in FalkorDB, which also keeps each run as a graph for Cypher queries."""

    def __init__(self, client: FalkorDB, name: str, messages: bool) -> None:
        self._client = client
        self._graph, self._log = client.select_graph(name), client.select_graph(f"{name}_log")
        self._messages = messages
        self._indexed = False
        self._drawn: dict[str, tuple[Drawer, Drawing]] = {}

    def runs(self) -> list[str]:
        cypher = "MATCH (run:RUN) WITH run ORDER BY run.started DESC RETURN collect(run.id)"
        return list(self._value(cypher) or ())

    def length(self, run: str) -> int:
        return int(self._value("MATCH (run:RUN {id: $run}) RETURN run.length", run=run) or 0)

    def read(self, run: str, after: int, most: int) -> list[Entry]:
        # As one list, since a server may be set to cut a result's rows short.
        cypher = "UNWIND $keys AS key MATCH (each:EVENT {key: key}) RETURN collect(each.entry)"
        seqs = range(after + 1, min(after + most, self.length(run)) + 1)
        lines = self._value(cypher, keys=[f"{run}/{seq}" for seq in seqs]) or ()
        return sorted(map(Entry.from_line, lines), key=lambda entry: entry.seq)

    def append(self, entries: Sequence[Entry]) -> bool:
        self._index()
        first = entries[0]
        if first.seq == 1:  # The server may have lost its data, and the drawing with it.
            self._drawn.pop(first.run, None)
        rows = [{"key": f"{e.run}/{e.seq}", "line": e.as_line().decode()} for e in entries]
        values = {"run": first.run, "time": first.time, "after": first.seq - 1, "entries": rows}
        return bool(self._log.query(_APPEND, values).nodes_created >= len(entries))

    def draw(self, run: Run) -> None:
        """Sends only what has changed since this connection last drew it."""
        self._index()
        drawer, before = self._drawn.pop(run.id, None) or (Drawer(run, self._messages), None)
        now = drawer.drawing()
        if before is None or before.nodes.keys() - now.nodes.keys() or before.edges - now.edges:
            self._erase_all_but(run.id, now)
            before = Drawing()
        rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for (label, id), properties in now.nodes.items():
            if properties != before.nodes.get((label, id)):
                cypher = f"MERGE (n:{label} {{key: row.key}}) SET n = row"
                rows[cypher].append({"key": f"{run.id}/{id}", "run": run.id, "id": id} | properties)
        for (label, id), kind, (other_label, other) in sorted(now.edges - before.edges):
            cypher = f"MATCH (a:{label} {{key: row.a}}) WITH a, row "
            cypher += f"MATCH (b:{other_label} {{key: row.b}}) MERGE (a)-[:{kind}]->(b)"
            rows[cypher].append({"a": f"{run.id}/{id}", "b": f"{run.id}/{other}"})
        for cypher, all in rows.items():
            for start in range(0, len(all), _AT_ONCE):
                some = all[start : start + _AT_ONCE]
                self._graph.query(f"UNWIND $rows AS row {cypher}", {"rows": some})
        if run.state.status == "running":
            self._drawn[run.id] = drawer, now

    def ask(self, cypher: str) -> tuple[list[str], list[list[Any]]]:
        """The names of the columns, and the rows."""
        try:
            result = self._graph.ro_query(cypher, timeout=(PATIENCE - 1) * 1000)
        except ResponseError as error:
            if _NO_SUCH_GRAPH in str(error):
                hint = "send it this project's with `pleach mirror push`"
                raise InputError(f"the graph `{self._graph.name}` has no runs", hint) from None
            hint = "it takes one Cypher query that only reads, on GOAL, TASK, ACTION and SYNTHESIS"
            raise InputError(f"FalkorDB refused the query: {error}", hint) from None
        return [name for _, name in result.header], _plain(result.result_set)

    def close(self) -> None:
        self._client.connection.connection_pool.disconnect()

    def _value(self, cypher: str, **values: object) -> Any:
        try:
            rows = self._log.ro_query(cypher, values or None).result_set
        except ResponseError as error:
            if _NO_SUCH_GRAPH in str(error):
                return None
            raise
        return rows[0][0] if rows else None

    def _erase_all_but(self, run: str, drawing: Drawing) -> None:
        """Erases what a revision removed. Messages outlast transcripts, but not their node."""
        pairs = [[a, b] for (_, a), kind, (_, b) in drawing.edges if kind == "REQUIRES"]
        for label in ("TASK", "ACTION", "SYNTHESIS"):
            ids = [id for its, id in drawing.nodes if its == label]
            own = f"MATCH (n:{label} {{run: $run}})"
            self._graph.query(
                f"{own} WHERE NOT n.id IN $ids DETACH DELETE n", {"run": run, "ids": ids}
            )
            self._graph.query(
                f"{own}-[edge:REQUIRES]->(m) WHERE NOT [n.id, m.id] IN $pairs DELETE edge",
                {"run": run, "pairs": pairs},
            )
        orphans = "MATCH (n:MESSAGE {run: $run}) WHERE outdegree(n) = 0 DELETE n"
        self._graph.query(orphans, {"run": run})

    def _index(self) -> None:
        if not self._indexed:
            _require_index(self._log, "RUN", "id")
            _require_index(self._log, "EVENT", "key")
            for label in get_args(Label):
                _require_index(self._graph, label, "key", "run")
            self._indexed = True


def _require_index(graph: Graph, label: str, *properties: str) -> None:
    try:
        graph.query(f"CREATE INDEX FOR (n:{label}) ON ({', '.join(f'n.{p}' for p in properties)})")
    except ResponseError as error:
        if "already indexed" not in str(error):
            raise


def _plain(value: Any) -> Any:
    """A query's value in a form that JSON can hold."""
    match value:
        case Node():
            return {"label": ":".join(value.labels or ()), **_plain(value.properties)}
        case Edge():
            return {"type": value.relation, **_plain(value.properties)}
        case Path():
            return {"nodes": _plain(value.nodes()), "edges": _plain(value.edges())}
        case dict():
            return {key: _plain(each) for key, each in value.items()}
        case list():
            return [_plain(each) for each in value]
    return value if isinstance(value, str | int | float | None) else str(value)
