"""Commands that direct a run that has started."""
