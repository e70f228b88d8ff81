"""Pleach for Python programs. `pleach/__init__.py` says which of its names are public.

A `graph`, an `agent` or a `router` is a `runnable`, which compiles to the same schema as a workflow
file and runs on the same engine. `build` gives the program's functions names, so that the
definition can be logged and another process can resume it by importing the program. `introspection`
finds faults in them before anything runs.

`in_process` carries a run on in the caller's process and returns a `result`. A `session` is a
series of runs that share a conversation.
"""

from pleach.workspace.files.file_locks import protect_locks

protect_locks()
