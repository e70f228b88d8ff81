import json
import sys

from playwright.sync_api import expect

from tests.rig.model import say, write
from tests.rig.servers import pages, serve
from tests.rig.user import shell, task

MARKUP = '<img src=x onerror="window.owned=1"><b id="owned">'

HANDLERS = """
def double(n):
    print("doubling", n)
    return {"twice": 2 * n}

def judge(artifact):
    return {"score": 0.9, "reasons": ["It is short."]}

def halve(n):
    assert n % 2 == 0, f"{n} is odd"
    return n // 2
"""

TOOLS = """
from mcp.server.mcpserver import MCPServer

server = MCPServer("tools")

@server.tool()
def shout(text: str) -> str:
    return text.upper()

server.run()
"""


def node(id, type, *needs, **fields):
    return {"id": id, "type": type, "needs": needs, **fields}


def every_type(url):
    item = {"type": "function", "handler": "handlers:double", "args": {"n": "<item>"}}
    branches = [{"if": "count > 1", "goto": "route"}, {"else": "end"}]
    return {
        "name": "tour",
        "description": "One node of each type.",
        "state": {
            "count": {"type": "int", "default": 1},
            "sizes": {"type": "list", "default": [1, 2]},
            "note": {"type": "str", "default": ""},
        },
        "mcp_servers": {"tools": {"command": [sys.executable, "tools.py"]}},
        "nodes": [
            node("fetch", "api", url=url),
            node("twice", "function", handler="handlers:double", args={"n": "<state.count>"}),
            node("loud", "mcp", server="tools", tool="shout", args={"text": "<input.text>"}),
            node("draft", "agent", prompt=f"Draft {MARKUP}"),
            node("rest", "wait", seconds=0.01),
            node("each", "map", "twice", over="<state.sizes>", node=item),
            node("inner", "subworkflow", "rest", workflow={"nodes": [shell("hello", "echo hi")]}),
            node("judge", "critic", "draft", artifact="<draft.text>", handler="handlers:judge"),
            node("enough", "condition", "fetch", branches=branches),
            node("route", "router", prompt="Pick one", options={"code": "Write it"}),
            node("all", "merge", "each", "inner", "judge", "loud"),
            node("spare", "api", url=f"{url}/missing", fallbacks={"static": {"status": 0}}),
            task("code"),
            node(
                "ask",
                "human",
                "all",
                prompt="Post <draft.text>?",
                payload={"draft": "<draft.text>"},
                choices=["post", "drop"],
                updates={"note": "<self.answer>"},
            ),
            shell("post", "echo <state.note> > posted"),
        ],
        "edges": [{"from": "ask", "to": "post", "when": "ask.choice == 'post'"}],
    }


def panel_of(tab, id):
    return tab.page.get_by_role("region", name=f"Node {id}", exact=True)


def test_a_workflow_of_every_type_is_started_answered_and_inspected(user, model, server, tab):
    model.fallback = lambda asked: say("code" if "Pick one" in asked.first else MARKUP)
    model.on("do code", write("code.py", ""))
    with serve(pages({"/": (json.dumps({"title": MARKUP}), "application/json")})) as url:
        flow = every_type(url)
        user.commit({"tour.json": json.dumps(flow), "handlers.py": HANDLERS, "tools.py": TOOLS})
        tab.open(server)
        tab.press("Run tour.json")
        tab.fill("Text", "quiet")
        tab.page.get_by_label("count").fill("21")
        tab.fill("sizes", "[3, 4, 5]")
        tab.sees("handlers:double")
        tab.press("Run workflow")
        assert server.get("/runs") == []
        tab.page.get_by_label("I trust this version").check()
        assert tab.barriers() == []
        tab.press("Run workflow")
        tab.sees_run("waiting")

    cards = tab.page.locator("[data-type]")
    assert len(set(cards.evaluate_all("cards => cards.map(card => card.dataset.type)"))) == 14
    tab.sees("count > 1")
    expect(tab.node("each")).to_contain_text("3/3")
    question = tab.page.get_by_role("form", name="Question from ask")
    for place in (question.locator("strong"), question.get_by_label("Payload"), tab.node("draft")):
        expect(place).to_contain_text("<img src=x onerror=")

    shown = {
        "fetch": "<img src=x onerror=",
        "draft": "<img src=x onerror=",
        "twice": "doubling 21",
        "loud": "QUIET",
        "judge": "It is short.",
        "spare": "1 failed attempt",
    }
    for id, text in shown.items():
        tab.node(id).click()
        expect(panel_of(tab, id)).to_contain_text(text)
        expect(panel_of(tab, id).get_by_role("tab", name="Diff")).to_have_count(0)
        expect(panel_of(tab, id).get_by_role("textbox")).to_have_count(0)
        assert tab.page.locator("#owned, main img").count() == 0
    tab.node("each").click()
    tab.page.get_by_role("list", name="Children").get_by_role("button").last.click()
    expect(panel_of(tab, "each.1.2")).to_contain_text("doubling 5")
    assert tab.barriers() == []

    tab.fill("Comment", "ship it")
    tab.press("post")
    tab.sees_run("finished")
    assert user.read("posted") == "ship it\n"
    tab.node("ask").click()
    tab.press("Steps", "tab")
    tab.press("Input")
    tab.press("State after it")
    expect(panel_of(tab, "ask")).to_contain_text("noteship it")
    tab.press("Outputs", "tab")
    assert tab.barriers() == []
    assert tab.page.evaluate("window.owned") is None


def test_a_workflow_with_no_diff_is_given_more_steps_revised_and_read(user, server, tab):
    user.run(
        node("rest", "wait", seconds=0.01),
        node("name", "human", "rest", prompt="Who?"),
        node("last", "wait", "name", seconds="<name.answer>", timeout=500),
        workspace="shared",
        config={"max_steps": 1},
        expect=3,
    )
    run = server.get("/runs")[0]
    before = server.get(f"/runs/{run['id']}")["graph"]["definition"]["nodes"]
    tab.open(server, run)
    tab.press("Allow more steps")
    tab.page.get_by_label("Step limit").fill("9")
    tab.press("Continue")
    tab.sees("Who?")
    tab.sees_run("waiting")

    tab.press("Revise graph")
    tab.node("last").click()
    tab.fill("Definition", '{"type": "shell", "command": ["echo", "hello", "<name.answer>"]}')
    tab.press("Apply changes")
    tab.sees("Revise graph")
    tab.fill("Answer", "Ada")
    tab.press("Answer")
    tab.sees_run("finished")
    assert server.get(f"/runs/{run['id']}")["graph"]["definition"]["nodes"][:2] == before[:2]

    tab.open(server, run)
    expect(tab.page.get_by_role("region", name="Nodes")).to_contain_text("hello Ada")
    expect(tab.page.get_by_role("tab", name="Result")).to_have_count(0)


def test_a_failed_item_is_found_among_many_and_its_dead_letter_has_its_input(user, server, tab):
    (user.home / "handlers.py").write_text(HANDLERS)
    item = {"type": "function", "handler": "handlers:halve", "args": {"n": "<item>"}}
    each = node("each", "map", over=[*range(0, 1998, 2), 77], node=item)
    user.run(each, workspace="shared", expect=1)
    tab.open(server, server.get("/runs")[0])

    tab.press("Timeline", "tab")
    tab.page.get_by_role("button", name="1,000 children").click()
    expect(tab.page.locator("button.lane")).to_have_count(52)
    tab.press("Open each")
    tab.page.get_by_label("Show children that are").select_option("failed")
    tab.page.get_by_role("list", name="Children").get_by_role("button").click()
    expect(panel_of(tab, "each.1.999")).to_contain_text("77 is odd")
    tab.press("Outputs", "tab")
    expect(tab.page.get_by_role("region", name="Dead letters")).to_contain_text("item77")
