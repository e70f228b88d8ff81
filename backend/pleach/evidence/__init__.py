"""Judges a result test by test, so that it can be trusted without its transcript.

The agent was free to change the tests, so a passing command proves little. `judge` runs the
project's `commands` on up to four sets of files:

    the result, as `delivered`       what passes, fails, and is not run at all
    the base                         what is old, what is new, and what has gone
    the result with the old tests    whether a test passes only because it was changed
    the base with the new tests      whether a new test shows anything

`change` makes the last two. `comparison` and `lint` sort what was seen, with no I/O, and `verdict`
puts it into words and decides the outcome.
"""
