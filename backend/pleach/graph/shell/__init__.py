"""Puts values into a `shell` node's command so that they stay data.

A value never enters a script's text. It travels in an environment variable, and the script gets an
expansion of that variable, quoted to suit its place. That is enough wherever the shell only
expands. But some places evaluate what they expand, such as arithmetic and `eval`, and some programs
take their source code as an argument.

So `parser` splits the script into commands and words, `analysis` follows each value through the
`sources` to the places where it ends up, `programs` knows which arguments are code, and `template`
says what each place demands of a value and fills the command in.
"""
