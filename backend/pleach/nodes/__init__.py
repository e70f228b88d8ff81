"""How each type of node runs, and what every step has to work with."""
