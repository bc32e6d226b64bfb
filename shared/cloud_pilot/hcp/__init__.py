"""The tools that read HCP Terraform."""
