"""Changes under faults. A seed chooses a scenario, a shape and its faults: see `python -m tests.faults --help`."""
