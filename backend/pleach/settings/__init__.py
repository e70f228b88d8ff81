"""Configuration, and where Pleach keeps things."""
