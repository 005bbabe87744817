"""Commands that read files, and load them."""
