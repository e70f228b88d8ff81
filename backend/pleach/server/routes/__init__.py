"""The HTTP API's routes, in one module for each resource.

A route finds its project or run through `lookup`, calls the same operation as the command line,
and returns a report or a view. A route's docstring is its description in the OpenAPI schema.
"""
