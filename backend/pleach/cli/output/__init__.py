"""What commands print about a run, a draft, an evaluation or a trigger.

These modules are slow to import, so a command imports one only when it runs.
"""
