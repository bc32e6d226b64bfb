"""The record of who asked for what, and what came of it."""
