"""The hybrid, which ranks artists, and its parts."""
