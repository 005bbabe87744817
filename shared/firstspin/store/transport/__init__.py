"""What carries events and messages between services."""
