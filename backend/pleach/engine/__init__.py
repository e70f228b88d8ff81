"""Events, the run state that they fold into, and the scheduler. No clock, randomness or I/O."""
