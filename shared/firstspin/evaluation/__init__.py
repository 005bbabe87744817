"""Offline protocols, their metrics and their reports."""
