"""Runs an action, whose button was pressed in the page, as a run of one step."""

import json
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from pleach.app.domain import Action, Domain
from pleach.errors import PleachError
from pleach.graph.state import Values
from pleach.library.build import Build
from pleach.library.context import Context
from pleach.library.introspection.state_class import as_json
from pleach.library.runnable import Definition, Runnable
from pleach.steps.context import Result, StepContext


class ActionRun(Runnable[Values]):
    """Runs one action on an app's domain as a graph of one node, so that it is logged."""

    def __init__(
        self, domain: Domain[Any], action: Action, functions: Mapping[str, Callable[..., Any]]
    ) -> None:
        super().__init__(f"{domain.form.name}.{action.name}")
        self._domain, self._action, self._functions = domain, action, functions

    def _define(self, build: Build) -> Definition:
        build.program.functions |= self._functions
        handler = build.step("", self._action.method, self._step)
        node = {"id": "action", "type": "function", "handler": handler}
        return Definition({"name": self.name, "state": {"arguments": {}}, "nodes": [node]})

    def _starting(self, inputs: Mapping[str, Any] | None) -> Values:
        self._action.form.filled(inputs or {})
        return {"arguments": dict(inputs or {})}

    def _typed(self, values: Values) -> Values:
        return values

    async def _step(self, step: StepContext) -> Result:
        ledger = self._domain.ledger(step.run.store.folder)
        for change in ledger.appended_by(step.run, step.step):  # Just before a crash.
            return _result_of(change["returned"])
        arguments = step.request.state["arguments"]
        try:
            return _result_of(as_json(self._domain.perform(Context(step), self._action, arguments)))
        except PleachError:
            raise
        except (Exception, SystemExit) as error:
            refused = isinstance(error, ValueError) and str(error)
            said = refused or "".join(traceback.format_exception(error))
            cause = "was refused" if refused else f"raised {type(error).__name__}"
            hint = "nothing has changed"
            raise PleachError(f"`{self._action.name}` {cause}", hint, detail=said) from None


def _result_of(returned: object) -> Result:
    text = returned if isinstance(returned, str) else json.dumps(returned, ensure_ascii=False)
    return Result({"text": "" if returned is None else text})
