"""The operations that a user has. Front ends call these, and nothing beneath them."""
