"""Recommenders. They work on arrays and do no I/O."""
