"""Avatars, their descriptors, and their neighborhoods."""
