"""Each module adds the routes of one subject."""
