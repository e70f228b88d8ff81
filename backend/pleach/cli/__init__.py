"""The `pleach` command: a thin layer over the workbench."""
