"""Safe changes: preview, approval, running once, and undo."""
