"""What the operator says about artists and their tracks."""

from firstspin.catalog.artists import Catalog, Mask, mask
from firstspin.catalog.entries import ArtistRef, CatalogEntry, CatalogTrack
from firstspin.catalog.shows import Show

__all__ = ["ArtistRef", "Catalog", "CatalogEntry", "CatalogTrack", "Mask", "Show", "mask"]
