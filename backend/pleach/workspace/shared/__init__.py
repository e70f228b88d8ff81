"""Lets steps work in the project's own folder, and keeps what they replace.

A step's changes are pending until it ends. They are then written back, with a backup that
`reversal` uses for an undo. What is written to the folder itself, by a user's code or with no
overlay, gets the same backup from `direct_writes`.
"""
