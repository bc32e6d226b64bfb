"""What can be called: spec readers, the one operation model, its compiled file and search."""
