"""The manual's examples are real."""

import re
import tomllib
from pathlib import Path

from pleach.graph.diagnostics import Code
from pleach.settings.schema import Settings

DOCS = Path(__file__).parents[1] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_workflow_examples_validate_and_the_loop_runs(stranger):
    coding, loop = examples("workflows.md", "yaml")
    stranger.write({"coding.yaml": coding, "loop.yaml": loop})
    assert "at most 10 steps" in stranger.pleach("validate", "coding.yaml").out
    stranger.pleach("run", "loop.yaml")
    assert stranger.show()["nodes"]["report"]["output"]["stdout"] == "up after 3 tries\n"


def test_the_settings_example_is_valid_and_complete():
    (example,) = map(tomllib.loads, examples("settings.md", "toml"))
    del example["projects"]
    assert Settings.model_validate(example).model_fields_set == set(Settings.model_fields)


def test_every_diagnostic_code_is_listed():
    page = (DOCS / "workflows.md").read_text()
    assert [code for code in Code if code not in page] == []
