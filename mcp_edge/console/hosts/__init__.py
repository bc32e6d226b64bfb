"""The Hosts pages."""
