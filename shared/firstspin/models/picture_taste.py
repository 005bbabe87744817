"""What a picture says about taste, trusted only as far as held-out listeners bear it out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from firstspin.arrays import Codes, Scores
from firstspin.models.evidence import Community, Evidence
from firstspin.models.picture_neighbors import votes

CHART_VOTES = 500  # the chart counts as this many neighbors


@dataclass(frozen=True)
class PictureTaste:
    """The neighbors' votes, shrunk toward the chart."""

    descriptor_name: str = ""

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        """(artists,) the chance that this listener likes each."""
        chart = community.fans.astype(np.float32) / np.float32(max(community.listeners, 1))
        tally = votes(evidence.neighbor_likes, len(chart))
        return chart + (tally - len(evidence.neighbor_likes) * chart) / np.float32(
            len(evidence.neighbor_likes) + CHART_VOTES
        )

    @classmethod
    def fit(cls, descriptor_name: str, codes: Codes, likes: csr_array, seed: int = 0) -> Self:
        """Learn from `codes` (users, length) and `likes` (users, artists)."""
        return cls(descriptor_name)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"descriptor_name": np.array(self.descriptor_name)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(str(arrays["descriptor_name"]))
