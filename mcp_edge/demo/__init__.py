"""A guided tour against an emulated AWS account."""
