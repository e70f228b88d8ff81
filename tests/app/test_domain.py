"""An app's domain is never lost or half-changed."""

from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import pytest
from pydantic import BaseModel, Field, SecretStr

import pleach
from pleach.app.hosted import HostedApp
from pleach.library.in_process import blocking
from pleach.testing import ScriptedModel, call


class Bank(BaseModel):
    balance: int = Field(0, ge=0)
    entries: list[str] = []

    @pleach.action
    def pay(self, amount: int, then: Literal["return", "raise"] = "return") -> int:
        """Pay an amount in."""
        self.entries.append(f"{amount:+}")
        self.balance += amount
        if then == "raise":
            raise ValueError("the line went dead")
        return self.balance

    @pleach.action
    def note(self, text: str) -> None:
        self.entries.append(text)


class Nothing(BaseModel): ...


def app_of(*nodes, domain=Bank):
    graph = pleach.Graph(Nothing)
    for number, node in enumerate(nodes):
        graph.node(node, id=f"node{number}")
    return pleach.App(graph, domain=domain, project=".")


def pay_one(context: pleach.Context):
    context.domain.pay(1)


def test_an_action_that_raises_or_leaves_the_model_invalid_changes_nothing():
    app = pleach.App(pleach.Agent(None, "Keep the books."), domain=Bank, project=".")
    tries = [{"amount": 5}, {"amount": -9}, {"amount": 1, "then": "raise"}, {"amount": "much"}]
    model = ScriptedModel(*(call("pay", **each) for each in tries), call("read_bank"), "Done.")
    app.session(model=model).send("Go").raise_for_status()
    paid, invalid, raised, mistyped, read = (each.results[0] for each in model.requests[1:])
    assert paid == "5"
    assert "would make `Bank` invalid: `balance`" in invalid
    assert "the line went dead" in raised
    assert "amount" in mistyped
    assert Bank.model_validate_json(read) == app.domain == Bank(balance=5, entries=["+5"])


def test_presses_threads_and_coroutines_take_turns_and_lose_no_change():
    async def pay_on_the_loop(context: pleach.Context):
        context.domain.pay(amount=1)

    app = app_of(pay_one, pay_on_the_loop, pay_one)
    hosted = HostedApp(app, {}, {})
    with ThreadPoolExecutor(6) as pool:
        work = [pool.submit(app.session().send, "") for _ in range(3)]
        work += [pool.submit(hosted.press, "pay", {"amount": 10}) for _ in range(3)]
    assert all(each.result() for each in work)
    assert (app.domain.balance, len(app.domain.entries)) == (39, 12)


def test_a_forks_copy_of_an_old_change_does_not_bring_the_old_value_back():
    app = app_of(pay_one)
    first = app.session().send("")
    app.session().send("")
    assert first.resume(after="node0.1").status == "finished"
    assert app.domain.balance == 2


def test_a_press_that_is_cut_short_after_its_change_does_not_count_twice():
    def crash(event):
        if event.type == "step.emitted":
            raise RuntimeError("a crash")

    app = app_of(pay_one)
    press = app._action_runs["pay"]
    with pytest.raises(RuntimeError, match="a crash"):
        blocking(press._start("", {"amount": 7}, {"on_event": crash}))
    assert pleach.load(graph=press).resume().text == "7"
    assert app.domain.entries == ["+7"]


def test_a_stored_value_that_no_longer_fits_is_refused_and_kept():
    app = app_of(pay_one)
    app.session().send("")
    changed = type("Bank", (BaseModel,), {"__annotations__": {"entries": int}, "entries": 0})
    with pytest.raises(pleach.InputError, match="no longer fits its class: `entries`"):
        _ = app_of(pay_one, domain=changed).domain
    assert app.domain.balance == 1


def test_only_an_action_can_change_it_and_none_can_bring_a_secret_in(monkeypatch):
    def assign(context: pleach.Context):
        context.domain.balance = 3

    def leak(context: pleach.Context):
        context.domain.note("sk-not-a-real-key")

    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    app = app_of(assign, leak)
    assigned, leaked = app.session().send("").problems
    assert "only an action can change `balance`" in assigned.detail
    assert "would put a secret in `Bank`" in leaked.detail
    assert app.domain == Bank()


class Undefaulted(BaseModel):
    count: int


class Secretive(BaseModel):
    key: SecretStr = SecretStr("")


class Untyped(BaseModel):
    @pleach.action
    def add(self, thing): ...


@pytest.mark.parametrize(
    ("domain", "said"),
    [
        (dict, "cannot be an app's `domain`"),
        (Undefaulted, "has no value to start with: `count`"),
        (Secretive, "has a secret in it"),
        (Untyped, "no form can be made for `thing` of `add`"),
    ],
)
def test_misuse_is_refused_with_its_place_when_the_app_is_built(domain, said):
    with pytest.raises(pleach.InvalidGraph) as refusal:
        app_of(pay_one, domain=domain)
    (fault,) = refusal.value.diagnostics
    assert said in fault.message
    assert fault.file == __file__
