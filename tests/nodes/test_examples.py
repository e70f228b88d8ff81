"""Those in docs/examples."""

import json
from pathlib import Path

from tests.rig.model import call, say

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def test_the_tour(stranger):
    assert "8 words, after 3 ticks" in stranger.pleach("run", EXAMPLES / "tour.yaml").out


def test_the_review_loop_gives_its_critic_nothing_but_the_artifact(user, replies):
    asked = replies("Dull", '{"score": 0.2, "reasons": ["too vague"]}', "Sharp", '{"score": 0.9}')
    user.pleach("run", EXAMPLES / "review_loop.yaml", "shears")
    assert user.show()["state"] == {"tagline": "Sharp", "feedback": "too vague"}
    assert "too vague" in asked[2].first
    assert [word in json.dumps(asked[3]) for word in ("Sharp", "Dull", "shears")] == [
        True,
        False,
        False,
    ]


def test_the_approval(user, site):
    user.pleach("secret", "set", "chat_hook", "--value", f"{site.url}/hook")
    for answer, status in (("drop", 1), ("post", 0)):
        user.pleach("run", EXAMPLES / "approval.yaml", "Out now", expect=3)
        user.pleach("resume", "last", "--answer", answer, expect=status)
    assert [(each["path"], each["body"]) for each in site.seen] == [
        ("/hook", '{"text": "Out now"}')
    ]


def test_the_handoff(user, replies):
    asked = replies(call("handoff_to_billing", reason="a double charge"), "Refunded.")
    assert "Refunded." in user.pleach("run", EXAMPLES / "handoff.yaml", "I paid twice").out
    shown = user.show()
    assert [each["status"] for each in shown["nodes"].values()] == [
        "finished",
        "finished",
        "skipped",
    ]
    assert shown["state"]["handoff"] == {
        "from": "desk",
        "reason": "a double charge",
        "messages": [{"role": "user", "content": "I paid twice"}],
    }
    assert "a double charge" in asked[1].first


def test_the_scout(user, model, replies):
    model.on("riskiest part", say("The parser."))
    asked = replies('{"findings": ["one"]}', '{"findings": ["two"]}', "One, then two.")
    assert "One, then two." in user.pleach("run", EXAMPLES / "scout.yaml", expect=3).err
    user.pleach("resume", "last", "--answer", "accept")
    assert ["The parser." in each.first for each in asked] == [True, True, False]
    assert all(f'["{word}"]' in asked[2].first for word in ("one", "two"))
