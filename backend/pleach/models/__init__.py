"""Providers, the models that they serve, and calls to them."""
