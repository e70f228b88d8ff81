"""Configuration, and where Pleach keeps things.

`schema` defines every setting with its default. `sources` merges the user's file, the project's,
the environment and the flags, and `ceilings` keeps what a project or a workflow asks for within
what the user has set. `folders` says where things lie on disk.

There are two kinds of secret. `secrets` keeps those that the user gave to Pleach. Those in a
project's own files are found by `secret_values` and hidden by `masks`. The `redactor` applies both
to any text that is about to be stored, shown or sent to a model.
"""
