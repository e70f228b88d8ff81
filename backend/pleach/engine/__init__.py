"""Events, the run state that they fold into, and the scheduler. No clock, randomness or I/O.

A run is its log. `events` defines what can be logged, `fold` applies each event to the
`RunState` in `state`, and `scheduler.decide` looks at that state and returns the next event to log,
or nothing. `pleach.runtime` does the logging and the work.

Two rules hold here. The fold records decisions and makes none, so a stored log always means the
same. The scheduler reads the state and never the last event, so going on after a crash needs no
logic of its own.

The fold takes nodes forwards in `transitions`, and makes them due again in `reopening`. `steps`
holds steps and their ancestry, `frontier` tracks which nodes are due, `expansion` describes a
step's children, and `staleness` finds what a change invalidates.
"""
