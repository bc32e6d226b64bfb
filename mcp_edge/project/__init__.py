"""Which MCP servers a project needs, and whether this machine has their credentials."""
