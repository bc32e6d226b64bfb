"""Runs an agent's JavaScript with no way out but the calls that its host offers."""
