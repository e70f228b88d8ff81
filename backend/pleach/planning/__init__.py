"""The steps in which a model proposes: the partitioner, the planner and its review."""
