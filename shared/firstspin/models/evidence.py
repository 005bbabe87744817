"""What a ranker is told about one listener and about everyone else."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import NO_ROWS, Codes, Numbers, Ragged, numbers
from firstspin.listen_log import Log, empty_log
from firstspin.models.artists.long_tail import TAIL, thirds
from firstspin.models.artists.taste import Taste

# With this many likes, the picture changes one place in 200 and gains nothing.
PICTURE_UNTIL_LIKES = 10


@dataclass(frozen=True)
class Community:
    """Everyone's likes, summed up. An artist's number is its index in `fans`."""

    fans: Numbers  # (artists,) how many listeners like each
    listeners: int  # how many have a like

    @cached_property
    def long_tail(self) -> NDArray[np.bool_]:
        """(artists,) those with the fewest fans, who together have a third of all likes."""
        return np.equal(thirds(self.fans), TAIL)


@dataclass(frozen=True)
class Evidence:
    """All that is known of one listener. Any part may be empty."""

    played: Numbers = field(default_factory=numbers)  # every artist played, liked ones included
    plays: Numbers = field(default_factory=numbers)  # how often each of `played` was
    liked: Numbers = field(default_factory=numbers)
    picked: Numbers = field(default_factory=numbers)  # chosen at onboarding
    disliked: Numbers = field(default_factory=numbers)
    picture: Codes | None = None  # None when there is no usable avatar
    # The likes of each picture-neighbor, nearest first.
    neighbor_likes: Ragged = NO_ROWS
    # The likes of some fans of this listener's artists, for when no trained model knows them.
    peer_likes: Ragged = NO_ROWS
    # How many of each of `plays` the radio chose. If it is empty, the listener chose them all.
    radio_plays: Numbers = field(default_factory=numbers)
    log: Log = field(default_factory=empty_log)  # an artist list reads only its last RECENT_ROWS
    thumbs_up: Numbers = field(default_factory=numbers)  # of tracks
    thumbs_down: Numbers = field(default_factory=numbers)

    @cached_property
    def taste(self) -> Taste:
        return Taste.of(self)

    @property
    def picture_counts(self) -> bool:
        has_picture = self.picture is not None or len(self.neighbor_likes) > 0
        return has_picture and len(self.liked) < PICTURE_UNTIL_LIKES
