"""Commands that take a run's result, or take it back."""
