"""How each type of node runs: one module for each, named as the type is in a workflow.

Each has `run(context, node)`, which returns the step's result or raises a `PleachError`. Retries,
time limits and logging the result are the runtime's. `race` is the part of `task` that makes
attempts. `pleach.runtime.dispatch` imports a module by its type's name, so nothing lists them here.
"""
