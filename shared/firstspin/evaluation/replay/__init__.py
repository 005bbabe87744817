"""The served lists, through a recorded log."""
