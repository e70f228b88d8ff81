"""How each connector runs, a file each. `graph/schema/connectors.py` declares them.

A connector gets a `call`, which holds its arguments with the run's values in them. `web`, `chat`,
`email_message` and `markup` are what several share: requests, long messages, emails, and keeping
a value from acting as a mention or a command.
"""
