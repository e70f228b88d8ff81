from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from pleach.cli.flags import AsJson, Place

if TYPE_CHECKING:
    from pleach.graph.schema.connector_arguments import Connector


def connectors(
    place: Place,
    name: Annotated[str | None, Argument(help="Show this one's arguments.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the services that a workflow can reach, such as Slack and PostgreSQL."""
    from pleach.cli.terminal import print_json, say
    from pleach.extras.authoring.add_connector import connector_named
    from pleach.graph.schema.connectors import CONNECTORS

    chosen = [connector_named(name)] if name else list(CONNECTORS.values())
    if as_json:
        print_json([_described(connector) for connector in chosen], indent=2)
    elif name:
        _show(chosen[0])
    else:
        width = max(map(len, CONNECTORS))
        for each in chosen:
            say((f"{each.name:<{width}}  ", "bold"), each.description)
        say("\n`pleach connectors NAME` shows one, and `pleach add NAME FILE KEY=VALUE` adds it.")


def _described(connector: "Connector") -> dict[str, object]:
    public = ("name", "meaning", "kind", "required", "default", "choices", "credential")
    return {
        **{key: getattr(connector, key) for key in ("name", "description", "gives", "extra")},
        "arguments": [{key: asdict(each)[key] for key in public} for each in connector.arguments],
    }


def _show(connector: "Connector") -> None:
    from pleach.cli.terminal import say
    from pleach.graph.references import as_text

    say((connector.name, "bold"), f": {connector.description}\n")
    width = max(map(len, connector.argument))
    for each in connector.arguments:
        facts = [
            "required" if each.required else "",
            " or ".join(each.choices),
            "" if each.default is None else f"by default {as_text(each.default)}",
        ]
        aside = f" ({'; '.join(filter(None, facts))})" if any(facts) else ""
        say((f"  {each.name:<{width}}  ", "bold"), each.meaning, (aside, "dim"))
    say(f"\nIt gives {', '.join(connector.gives)}.")
    if connector.extra:
        say(f"It needs Pleach's `{connector.extra}` extra.")
    needed = " ".join(f"{each.name}=..." for each in connector.arguments if each.required)
    say(f"Add it with: pleach add {connector.name} FILE {needed}")
