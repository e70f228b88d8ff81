"""Workflow files."""

from pathlib import Path

from pleach.graph.compiler import CompiledGraph, compile_graph
from pleach.graph.loader import load


def compile_file(path: Path) -> CompiledGraph:
    """Runs nothing. Raises `InvalidGraph` with every problem that the file has."""
    return compile_graph(load(path))
