"""How a write is reversed, and how to tell that its target has changed."""
