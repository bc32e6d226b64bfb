"""The records and blobs ports, and their adapters."""
