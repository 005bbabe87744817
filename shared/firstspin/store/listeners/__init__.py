"""Listeners: their records, the counting of their listens, and what they add up to."""
