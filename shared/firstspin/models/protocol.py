"""What serving and the evaluations ask of a model of artists."""

from typing import Protocol

from firstspin.arrays import Numbers, Scores
from firstspin.models.evidence import Community, Evidence


class Model(Protocol):
    """A model that inherits from this needs only `scores`."""

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        """(items,) higher is better, for a listener whom the fit need not have seen.

        Where a model has nothing to go by its scores tie, and `ranking.top` gives the chart. Those
        that are served also cope with items that are newer than their fit.
        """

    def wants_peers(self, evidence: Evidence) -> bool:
        """Whether `evidence.peer_likes`, which costs a read, should be filled in first."""
        return False

    def uses_picture(self, evidence: Evidence, community: Community) -> bool:
        """Whether the listener's picture moves their scores."""
        return False

    def uses_taste(self, evidence: Evidence) -> bool:
        """Whether their picks, plays, skips or dislikes do."""
        return len(evidence.taste.artists) > 0

    def reasons(self, evidence: Evidence, items: Numbers) -> list[list[int]]:
        """For each item, the listener's artists that add most to its score: two, one or none."""
        return [[] for _ in items]
