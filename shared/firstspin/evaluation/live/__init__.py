"""Scores of served lists, in windows of time, and their drift."""
