"""Lists that cannot be derived from their source, held to it so that an addition misses none."""

import inspect
import re
from pathlib import Path
from typing import get_args, get_type_hints

from pleach.cli.run_flags import RunFlags
from pleach.engine import events
from pleach.graph.schema.workflow import NODE_TYPES
from pleach.integrations.bundles.records import _BLOB_FIELDS
from pleach.server.bodies import Publish

ROOT = Path(__file__).parents[1]


def listed_in(path, pattern):
    return set(re.findall(pattern, (ROOT / path).read_text("utf-8"), re.MULTILINE))


def choices(holder, field):
    literal, _none = get_args(get_type_hints(holder)[field])
    return set(get_args(literal))


def test_every_type_of_node_has_a_module_a_form_in_the_page_and_a_row_in_the_manual():
    types = set(NODE_TYPES)
    assert types <= {file.stem for file in (ROOT / "backend/pleach/nodes").glob("*.py")}
    assert types == listed_in("frontend/src/workflow/nodeTypes.ts", r"^  (\w+): \{")
    assert types <= listed_in("docs/nodes.md", r"^\| \[?`(\w+)`")


def test_the_flag_and_the_api_offer_every_publish_mode():
    modes = set(get_args(events.PublishMode))
    assert choices(RunFlags, "publish") == modes
    assert choices(Publish, "mode") == modes - {"none"}


def test_a_bundle_is_checked_for_every_blob_that_an_event_can_name():
    fields = re.findall(r"^    (\w+): BlobId\b", inspect.getsource(events), re.MULTILINE)
    assert set(fields) == set(_BLOB_FIELDS)
