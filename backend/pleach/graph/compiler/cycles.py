"""Finds a directed graph's cycles and loops, in an order that no hash seed can change."""

from collections.abc import Collection, Iterable
from typing import TypeAlias

from pleach.libraries import unshadowed

with unshadowed("networkx"):
    import networkx as nx


Edge = tuple[str, str]
Digraph: TypeAlias = "nx.DiGraph[str]"

_OUTSIDE = object()


def cyclic_components(graph: Digraph) -> list[set[str]]:
    """The strongly connected components that hold a cycle, each before those that it leads to."""
    found = reversed(list(nx.strongly_connected_components(graph)))
    return [part for part in found if len(part) > 1 or graph.has_edge(*part, *part)]


def shortest_cycle(graph: Digraph, component: Collection[str], first: str) -> list[str]:
    """One through `first`, which stands at both its ends. Of equals, the earlier edges win."""
    tree: Digraph = nx.DiGraph()
    tree.add_node(first)
    tree.add_edges_from(
        nx.generic_bfs_edges(graph, first, lambda id: (n for n in graph[id] if n in component))
    )
    last = next(id for id in tree if graph.has_edge(id, first))
    return [*nx.shortest_path(tree, first, last), first]


def back_edges(
    edges: Iterable[Edge], entries: Iterable[str], components: Iterable[set[str]]
) -> set[Edge]:
    """Those whose target dominates their source: it lies on every path there from the entries.

    The entries must lead to every edge. Only the cyclic `components` are searched, with all else
    drawn together into one node, since finding dominators can cost the square of a graph's size.
    """
    part = {id: number for number, ids in enumerate(components) for id in ids}
    arriving = [(source, target) for source, target in edges if target in part]
    inner: nx.DiGraph[object] = nx.DiGraph()
    inner.add_node(_OUTSIDE)
    inner.add_edges_from((_OUTSIDE, id) for id in entries if id in part)
    # Last first, or the search climbs the whole of a chain for each of its edges to one handler.
    inner.add_edges_from((a if part.get(a) == part[b] else _OUTSIDE, b) for a, b in arriving[::-1])

    dominators = nx.immediate_dominators(inner, _OUTSIDE)
    tree: nx.DiGraph[object] = nx.DiGraph()
    tree.add_node(_OUTSIDE)
    tree.add_edges_from((above, id) for id, above in dominators.items() if id is not _OUTSIDE)
    # A node is above another in a tree if a search enters it sooner and leaves it later.
    entered = {id: n for n, id in enumerate(nx.dfs_preorder_nodes(tree, _OUTSIDE))}
    left = {id: n for n, id in enumerate(nx.dfs_postorder_nodes(tree, _OUTSIDE))}
    return {
        (source, target)
        for source, target in arriving
        if source in part and entered[target] <= entered[source] and left[target] >= left[source]
    }


def loop_body(graph: Digraph, head: str, back: Collection[Edge]) -> set[str]:
    """The head, and all that leads to one of its back edges without passing through it."""
    tails = [id for id in graph.predecessors(head) if (id, head) in back]
    search = nx.generic_bfs_edges(
        graph, head, lambda id: iter(tails) if id == head else graph.predecessors(id)
    )
    return {head, *(id for _, id in search)}
