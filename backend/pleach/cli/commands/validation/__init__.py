"""Commands that check, draw and evaluate workflow files."""
