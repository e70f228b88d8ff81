"""Edits a workflow file, and keeps its comments and every line that does not change.

A caller changes the plain values of a `document`. `spans` knows where each value was written, and
`splice` replaces only the text of those that differ, with new text from `value_text`.
"""
