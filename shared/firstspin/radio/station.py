"""A station: what a request asks of the radio, beyond the listener's own taste."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from firstspin.arrays import Numbers, numbers
from firstspin.listen_log import How
from firstspin.models.evidence import Evidence
from firstspin.radio.mix import Shares


@dataclass(frozen=True, eq=False, slots=True)
class Station:
    """With the defaults, it is the listener's own radio."""

    seeds: Numbers = field(default_factory=numbers)  # it plays these artists, and others like them
    tags: Sequence[str] = ()  # it plays only artists with one of these
    city: str | None = None  # whose artists get the local share
    excluded: Numbers = field(default_factory=numbers)
    explicit: bool = True  # whether explicit tracks may play
    listed: bool = False  # whether only the catalogue's tracks may play
    shares: Shares = field(default_factory=Shares)

    def taste_of(self, listener: Evidence) -> Evidence:
        """The evidence to score artists by.

        Seeds take the place of the listener's likes and plays, so a station never drifts away
        from them. Skips and dislikes still steer it.
        """
        if not len(self.seeds):
            return listener
        skips = listener.log[listener.log["how"] & int(How.SKIPPED) != 0]
        return Evidence(picked=self.seeds, disliked=listener.disliked, log=skips)

    @property
    def mix(self) -> Shares:
        return self.shares if self.city else replace(self.shares, local=0)
