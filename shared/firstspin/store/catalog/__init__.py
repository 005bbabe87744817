"""Artists and tracks: their numbers, their names, and what the operator says of them."""
