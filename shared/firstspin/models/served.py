"""All that the trainer learns, and that a running system serves from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from numpy.typing import NDArray

from firstspin.listen_log import Log
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.baselines.impersonal import Popular
from firstspin.models.baselines.picture_neighbors import PictureNeighbors
from firstspin.models.interactions import Interactions
from firstspin.models.pictures.taste import PictureTaste
from firstspin.models.protocol import Model
from firstspin.models.storing import Arrays, part, within
from firstspin.models.tracks import TrackRanker
from firstspin.tracks import TrackFacts

ModelName = Literal["hybrid", "picture-neighbors", "popular"]

_NEED_NO_FIT: dict[ModelName, Model] = {
    "picture-neighbors": PictureNeighbors(),
    "popular": Popular(),
}


@dataclass(frozen=True, eq=False)
class ServedModel:
    """Made with no arguments, it is what is served before any fit."""

    artists: Hybrid = field(default_factory=Hybrid)
    tracks: TrackRanker = field(default_factory=TrackRanker)

    @classmethod
    def fit(
        cls,
        interactions: Interactions,
        pictures: PictureTaste | None = None,
        logs: Sequence[Log] = (),
        facts: TrackFacts | None = None,
        seed: int = 0,
    ) -> Self:
        """Tracks are learned only if there are `facts`, which must cover those of `logs`."""
        tracks = TrackRanker() if facts is None else TrackRanker.fit(logs, facts, seed)
        return cls(Hybrid.fit(interactions, pictures, seed), tracks)

    def named(self, name: ModelName) -> Model:
        """The model of artists that an operator or a request asks for."""
        return _NEED_NO_FIT.get(name, self.artists)

    def without_pictures(self) -> Self:
        """For when pictures are described in another way than at the fit."""
        return replace(self, artists=replace(self.artists, pictures=PictureTaste()))

    def to_arrays(self) -> Arrays:
        return self.artists.to_arrays() | within("tracks", self.tracks.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """A part that has no arrays is as before any fit."""
        return cls(Hybrid.from_arrays(arrays), TrackRanker.from_arrays(part("tracks", arrays)))
