"""The one graph model: its schema, loader and compiler."""
