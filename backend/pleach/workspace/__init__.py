"""Where steps work: the base, layers, snapshots, joins, publication and undo."""
