"""The tools for Linux hosts."""
