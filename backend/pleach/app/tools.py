"""An app's domain, as the tools of its agent."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from pleach.app.domain import Action, Domain
from pleach.app.forms import plain
from pleach.library.context import Context

_CONTEXT = inspect.Parameter("pleach_context", inspect.Parameter.KEYWORD_ONLY, annotation=Context)


def tools_of(domain: Domain[Any]) -> list[Callable[..., Any]]:
    return [
        _reading_tool(domain),
        *(_action_tool(domain, action) for action in domain.actions.values()),
    ]


def _reading_tool(domain: Domain[Any]) -> Callable[..., Any]:
    def read(context: Context) -> dict[str, Any]:
        return plain(domain.current(context._step.run.store.folder))

    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", domain.form.name).lower()
    read.__name__ = read.__qualname__ = f"read_{name}"
    read.__doc__ = f"Read the {domain.form.name} as it is now. {domain.form.description}".strip()
    return read


def _action_tool(domain: Domain[Any], action: Action) -> Callable[..., Any]:
    def do(pleach_context: Context, **arguments: Any) -> Any:
        returned = domain.perform(pleach_context, action, arguments)
        return "Done." if returned is None else returned

    parameters = [*(each.replace(kind=each.KEYWORD_ONLY) for each in action.parameters), _CONTEXT]
    do.__name__ = do.__qualname__ = action.name
    do.__doc__ = action.method.__doc__
    do.__annotations__ = {each.name: each.annotation for each in parameters}
    # With `__wrapped__`, the page shows the method as the tool's source.
    vars(do).update(__signature__=inspect.Signature(parameters), __wrapped__=action.method)
    return do
