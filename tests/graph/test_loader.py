import json

import pytest

from pleach.graph.compiler import compile_graph
from pleach.graph.diagnostics import InvalidGraph
from pleach.graph.loader import load

CLEAN = "nodes:\n  - id: a\n    task: |\n      Café 🌳\n      two\n"
AS_JSON = json.dumps({"nodes": [{"id": "a", "task": "Café 🌳\ntwo\n"}]}, indent="\t")


@pytest.fixture
def read(tmp_path):
    def read(content, name="flow.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return compile_graph(load(tmp_path / name)).graph

    return read


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (CLEAN.replace("\n", "\r\n"), "a.yaml"),
        (CLEAN.encode("utf-8-sig"), "a.yaml"),
        (CLEAN.encode("utf-16"), "a.yaml"),
        (AS_JSON, "a.json"),
    ],
    ids=["crlf", "bom", "utf-16", "json"],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content, name):
    assert read(content, name) == read(CLEAN)


def test_text_keeps_its_spelling_where_yaml_sees_a_number_or_a_boolean(read):
    graph = read("nodes: [{id: 1, type: shell, command: [true, 0644, 3.10, yes, 2026-01-01]}]")
    assert graph.node["1"].command == ("true", "0644", "3.10", "yes", "2026-01-01")


def test_anchors_and_merge_keys_work(read):
    graph = read("nodes:\n- &first {id: a, task: x, timeout: 2m}\n- {<<: *first, id: b}\n")
    assert (graph.node["b"].task, graph.node["b"].timeout) == ("x", 120)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("content", "code", "line", "said"),
    [
        ("nodes:\n\t- id: a\n", "E102", 2, "not tabs"),
        ("nodes:\n- id: a\n  task: fix: it\n", "E102", 3, "in quotes"),
        ("name: !!bool maybe", "E102", 1, "JSON could hold"),
        ("name: .nan", "E102", 1, "JSON could hold"),
        ("```yaml\nnodes: []\n```", "E102", 1, "Markdown fence"),
        ("nodes: [", "E102", 1, "not valid YAML"),
        ("nodes: !!python/name:os.system ''", "E102", 1, "not valid YAML"),
        ("nodes:\n- id: a\n  task: x\n  task: y\n", "E104", 4, "given twice"),
        (b"nodes:\n- id: caf\xe9\n", "E101", 2, "UTF-8"),
        (BOMB, "E103", None, "1,000,000 values"),
        ("nodes: &self [*self]", "E103", 1, "64 levels"),
        ("[" * 5000, "E103", None, "64 levels"),
        ("#" * 5_000_001, "E103", None, "5 MB"),
        ("", "E201", None, "no nodes"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_broken_file_is_refused_with_its_line_and_cause(read, content, code, line, said):
    with pytest.raises(InvalidGraph) as refused:
        read(content)
    (found,) = refused.value.diagnostics
    assert (found.code, found.line) == (code, line)
    assert said in str(found)
