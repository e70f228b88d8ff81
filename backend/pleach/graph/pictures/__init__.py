"""Pictures of a graph or a run, for people to look at and for other tools to draw."""
