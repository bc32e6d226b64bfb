"""What the operator decides: accounts, policy, limits and transport."""
