"""The use cases behind the tools and the command line."""
