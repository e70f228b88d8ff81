"""Commands that start a run, or open a front end."""
