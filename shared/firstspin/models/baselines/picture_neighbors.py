"""The plain votes of the listeners with the most similar pictures."""

import numpy as np

from firstspin.arrays import Scores
from firstspin.models.evidence import Community, Evidence
from firstspin.models.pictures.neighbors import votes
from firstspin.models.protocol import Model


class PictureNeighbors(Model):
    def scores(self, evidence: Evidence, community: Community) -> Scores:
        if not self.uses_picture(evidence, community):
            return community.fans.astype(np.float32)
        return votes(evidence.neighbor_likes, len(community.fans))

    def uses_picture(self, evidence: Evidence, community: Community) -> bool:
        return len(evidence.neighbor_likes.values) > 0

    def uses_taste(self, evidence: Evidence) -> bool:
        return False
