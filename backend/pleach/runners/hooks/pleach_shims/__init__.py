"""Stands between a check command and the programs in `bin`, to get a result for each test.

This runs inside the sandbox, in Pleach's own Python, with only the standard library.
"""
