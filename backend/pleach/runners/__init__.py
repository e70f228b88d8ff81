"""Gets a result for each test out of any check command, without changing the project.

A command may reach its runner through `make`, `npm` or a script, so nothing is added to its words.
`probe` sets variables instead, which make each runner load one of the `hooks`. Those write reports
to a folder in the sandbox, and a module for each family of runners reads them into `results`.
`diagnostics` does the like for linters and compilers, from what they print.
"""
