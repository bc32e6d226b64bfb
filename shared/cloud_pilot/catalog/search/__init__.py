"""Finds the operations that a few words mean."""
