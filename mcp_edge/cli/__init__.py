"""The cloud-pilot command."""
