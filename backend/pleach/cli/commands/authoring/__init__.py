"""Commands that write workflow files."""
