"""What a write would mean: its kind, its cost and its risks."""
