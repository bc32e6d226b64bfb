"""HCP Terraform's JSON:API, for reading only."""
