"""Carries out the scheduler's commands."""
