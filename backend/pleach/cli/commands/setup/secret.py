import sys
from getpass import getpass
from typing import Annotated

from typer import Argument, Option, Typer

from pleach.cli.flags import AsJson, Place
from pleach.errors import InputError, suggest

app = Typer(help="Keep secrets for workflows, which read them as secret://NAME.")

Name = Annotated[str, Argument(help="Letters, digits, `_` and `-`.")]


@app.command("set")
def set_(
    place: Place,
    name: Name,
    value: Annotated[
        str | None, Option(metavar="V", help="Your shell's history may keep it.")
    ] = None,
    stdin: Annotated[bool, Option("--stdin", help="Read it from standard input.")] = False,
    keyring: Annotated[bool, Option("--keyring", help="Keep it in the system's keyring.")] = False,
) -> None:
    """Set a secret. On a terminal, it is asked for and not shown."""
    from pleach.cli.terminal import say
    from pleach.settings.secrets import set_secret

    if value is None and stdin:
        value = sys.stdin.read().removeprefix("\ufeff").rstrip("\r\n")
    elif value is None and sys.stdin.isatty():
        value = getpass(f"{name}: ")
    elif value is None or stdin:
        raise InputError("the secret needs one value", "give either --stdin or --value")
    set_secret(name, value, keyring)
    say(f"Set. A workflow reads it as secret://{name}")


@app.command("list")
def list_(place: Place, as_json: AsJson = False) -> None:
    """List the secrets' names, and where each is kept."""
    from pleach.cli.terminal import print_json, say
    from pleach.settings.secrets import where_kept

    kept = dict(sorted(where_kept().items()))
    if as_json:
        print_json([{"name": name, "kept_in": place} for name, place in kept.items()], indent=2)
        return
    for name, where in kept.items():
        say(name, (f"  in the {where}", "dim"))
    if not kept:
        say("There are no secrets. Set one with `pleach secret set NAME`.")


@app.command()
def rm(place: Place, name: Name) -> None:
    """Remove a secret."""
    from pleach.cli.terminal import say
    from pleach.settings.secrets import remove_secret, where_kept

    if name not in (kept := where_kept()):
        raise InputError(f"there is no secret `{name}`", suggest(name, kept))
    remove_secret(name)
    say("Removed.")
