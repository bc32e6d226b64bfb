"""What people and agents talk to: the MCP server and the command line."""
