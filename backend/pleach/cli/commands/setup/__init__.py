"""Commands that set Pleach up, and look after its stores."""
