"""Words and rows for a terminal, which the command line and the terminal UI share.

`formats` puts values into words, `styled` adds styles, and `graph_view` draws a graph as rows.
`verdict_view` does that for a verdict. `strict_json` is for output that a program reads.
"""
