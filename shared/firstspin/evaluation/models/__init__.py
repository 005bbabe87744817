"""Every artist model, on held-out listeners."""
