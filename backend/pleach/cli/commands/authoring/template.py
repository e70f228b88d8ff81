from typing import Annotated

from typer import Argument, Option, Typer

from pleach.cli.flags import AsJson

app = Typer(help="List and show the templates that `pleach new` takes.")


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the templates."""
    from pleach.cli.terminal import print_json, say
    from pleach.extras.authoring.templates import templates

    found = {template.name: template.description for template in templates()}
    if as_json:
        print_json([{"name": name, "description": found[name]} for name in found], indent=2)
        return
    for name, description in found.items():
        say((f"{name:<{max(map(len, found))}}  ", "bold"), description)


@app.command()
def show(
    name: Annotated[str, Argument(metavar="TEMPLATE", help="As `template list` names it.")],
    evaluation: Annotated[bool, Option("--eval", help="Its evaluation instead.")] = False,
) -> None:
    """Print a template."""
    from pleach.cli.terminal import say
    from pleach.extras.authoring.templates import template_named

    template = template_named(name)
    say((template.evaluation if evaluation else template.workflow).read_text("utf-8").rstrip("\n"))
