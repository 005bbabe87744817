"""Runs services: wired to a bus and a store, in one process or under `up`."""
