"""The adapter of Tiny Cloud, which is installed as `providers/tiny`."""
