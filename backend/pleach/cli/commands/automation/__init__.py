"""Commands that make workflows run by themselves."""
