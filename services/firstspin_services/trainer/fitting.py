"""From what Redis holds to a snapshot's arrays."""

import numpy as np

from firstspin.arrays import Ragged
from firstspin.catalog import Catalog
from firstspin.models.interactions import Interactions
from firstspin.models.pictures.taste import PictureTaste
from firstspin.models.served import ServedModel
from firstspin.preferences import fold
from firstspin.settings import Settings
from firstspin.store.listeners.training import TrainingData
from firstspin.store.models.snapshots import Arrays
from firstspin.tracks import TrackFacts


def fit(
    data: TrainingData,
    catalog: Catalog,
    artists: int,
    settings: Settings,
    facts: TrackFacts | None = None,
) -> Arrays:
    """Tracks are learned only if there are `facts`."""
    users = len(data.played)
    interactions = Interactions.from_numbers(
        np.repeat(np.arange(users), data.played.lengths),
        data.played.values,
        data.plays,
        shape=(users, artists),
        tags=_numbered_tags(catalog, artists),
        like_after=settings.like_after,
    )
    pictures = None
    if data.pictures:
        codes = np.frombuffer(b"".join(data.pictures.values()), np.uint8)
        likes = interactions.likes[list(data.pictures)]
        pictures = PictureTaste.fit(settings.descriptor, codes.reshape(likes.shape[0], -1), likes)
    logs = np.split(data.log, np.cumsum(data.log_lengths[data.log_lengths > 0])[:-1])
    arrays = ServedModel.fit(interactions, pictures, logs, facts).to_arrays()
    if not all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f"):
        raise ArithmeticError("the fit diverged")
    return arrays


def _numbered_tags(catalog: Catalog, artists: int) -> Ragged:
    number_of: dict[str, int] = {}
    tagged = sorted(artist for artist in catalog.tags if artist < artists)
    tags = Ragged.of(
        [number_of.setdefault(fold(tag), len(number_of)) for tag in catalog.tags[artist]]
        for artist in tagged
    )
    lengths = np.zeros(artists, np.int32)
    lengths[tagged] = tags.lengths
    return Ragged(tags.values, lengths)
