"""Puts a model or an outside agent to work for a step.

`model_calls` gives a step an agent with no workspace, and `coding_agent` one with a workspace and
checks. Both have `agent_builder` make it. The rest is what an agent is told, and the tools that a
workflow can give it.
"""
