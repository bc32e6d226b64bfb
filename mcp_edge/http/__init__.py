"""MCP over stateless Streamable HTTP."""
