"""A project and a change to it whose verdict has much to show. Node measures coverage unaided."""

from tests.rig.model import bash

RESTORE = "Put each back as it was"
ODD_NAME = "</details><b id=owned> @team fixes #1"
CODE = "my café.js"
_CALC = "exports.add = (a, b) => a + b;\n"
_TESTS = f"""\
const assert = require("node:assert");
const {{ test }} = require("node:test");
const calc = require("./{CODE}");

test("adds", () => assert.equal(calc.add(1, 2), 3));
test("{ODD_NAME}", () => assert.fail("an old failure"));
"""
PROJECT = {
    "package.json": '{"scripts": {"test": "node --test"}}',
    CODE: _CALC,
    "calc.test.js": _TESTS,
}
CHANGE = f"""\
cat > '{CODE}' <<'END'
exports.add = (a, b) => a + b + 1;
exports.half = (a) => {{
  if (a < 0) {{
    throw new Error("negative");
  }}
  return a / 2;
}};
END
sed -i 's/2), 3/2), 4/' calc.test.js
echo 'test("halves", () => assert.equal(calc.half(4), 2));' >> calc.test.js
"""


def weaken_a_test(user, model, cue):
    """The agent that is given `cue` also adds a test and an untested branch."""
    user.commit(PROJECT)
    model.on(cue, bash(CHANGE))
    model.on(RESTORE)
