"""The one way to a cloud: policy, masking and audit around every call."""
