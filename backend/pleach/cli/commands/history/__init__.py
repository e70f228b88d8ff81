"""Commands that look into runs, and change none."""
