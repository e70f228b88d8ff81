"""One file for each command. Each imports what it needs when it runs, to keep `--help` quick."""
