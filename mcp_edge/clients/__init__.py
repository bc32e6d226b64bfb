"""Writes MCP clients' config files, and installs the skills."""
