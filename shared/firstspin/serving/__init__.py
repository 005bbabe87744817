"""From the store, a model and options to a list. The gateway and the recommender both call it."""

from firstspin.serving.lists import Listing, Options, Serving

__all__ = ["Listing", "Options", "Serving"]
