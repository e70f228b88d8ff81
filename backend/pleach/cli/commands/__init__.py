"""A file for each command, in a folder for each section of `--help`.

A file defines the function, or the Typer group, that `cli.menu` lists. That function's docstring is
the command's help, and is also what `docs/reference` says about it. It imports what it needs when
it runs, to keep `--help` quick.
"""
