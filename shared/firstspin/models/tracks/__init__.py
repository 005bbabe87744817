"""Which track to play next."""

from firstspin.models.tracks.candidates import Wanted
from firstspin.models.tracks.ranked import Ranked, Why
from firstspin.models.tracks.ranker import TrackRanker
from firstspin.models.tracks.repertoire import Repertoire

__all__ = ["Ranked", "Repertoire", "TrackRanker", "Wanted", "Why"]
