"""What a ranker is told about one listener and about everyone else."""

from dataclasses import dataclass, field

from firstspin.arrays import Codes, Numbers, Ragged, numbers


@dataclass(frozen=True, slots=True)
class Community:
    """Everyone's likes, summed up. An artist's number is its index in `fans`."""

    fans: Numbers  # (artists,) how many listeners like each
    listeners: int  # how many have a like


@dataclass(frozen=True, slots=True)
class Evidence:
    """All that is known of one listener. Any part may be empty."""

    played: Numbers = field(default_factory=numbers)  # every artist played, liked ones included
    plays: Numbers = field(default_factory=numbers)  # how often each of `played` was
    liked: Numbers = field(default_factory=numbers)
    picked: Numbers = field(default_factory=numbers)  # chosen at onboarding
    disliked: Numbers = field(default_factory=numbers)
    picture: Codes | None = None  # None when there is no usable avatar
    # The likes of each picture-neighbor, nearest first.
    neighbor_likes: Ragged = field(default_factory=Ragged.of)
    # The likes of some fans of this listener's artists, for when no trained model knows them.
    peer_likes: Ragged = field(default_factory=Ragged.of)
