"""The `pleach` command: a thin layer over `runs`, `reports` and `extras`.

`main` is the entry point. `menu` lists the commands, and imports one from `commands` only when it
is used, so that start-up stays quick. A command parses its `flags`, calls an operation and prints
the result, or has a module in `output` do so. `foreground` carries a run on while showing it, and
`exit_status` turns an error into a message and an exit status.

All output goes through `terminal`, which keeps text from a model or a file from acting on the
terminal. A new command is a module in `commands` and an entry in `menu`.
"""
