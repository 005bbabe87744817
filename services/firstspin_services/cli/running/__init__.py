"""Commands that start a system."""
