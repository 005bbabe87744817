"""A real-time cold-start recommender for streaming radio."""
