"""HTTP clients: for a running firstspin, and for Last.fm."""
