"""Data in format 1, and its way into today's format."""
