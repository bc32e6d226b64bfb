"""The catalog of Linux hosts, and their credentials."""
