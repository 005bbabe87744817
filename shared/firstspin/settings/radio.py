"""The radio's settings: its rotation rules and its mix."""

from pydantic import Field

from firstspin.radio.mix import Shares
from firstspin.radio.rotation import Rules
from firstspin.settings import SettingsGroup

_RULES, _SHARES = Rules(), Shares()


class RadioSettings(SettingsGroup):
    rotation_window: float = Field(default=_RULES.window, gt=0)
    """Seconds in which no track comes twice, and after which an unreported ticket lapses."""
    rotation_per_artist: int = Field(default=_RULES.per_artist, ge=1)
    """The most tracks by one artist in the window."""
    rotation_per_album: int = Field(default=_RULES.per_album, ge=1)
    """The most tracks from one album in the window."""
    rotation_artist_gap: int = Field(default=_RULES.artist_gap, ge=0, le=50)
    """The fewest other tracks between two by one artist."""
    radio_familiar: float = Field(default=_SHARES.familiar, ge=0, le=1)
    """Of the tracks that are not local, the share by artists whom the listener knows."""
    radio_discovery: float = Field(default=_SHARES.long_tail, ge=0, le=1)
    """The share of tracks from the long tail."""
    radio_local: float = Field(default=_SHARES.local, ge=0, le=1)
    """The share of local tracks, for a listener or a station that has a city."""

    @property
    def rules(self) -> Rules:
        return Rules(
            self.rotation_window,
            self.rotation_per_artist,
            self.rotation_per_album,
            self.rotation_artist_gap,
        )

    @property
    def shares(self) -> Shares:
        return Shares(self.radio_familiar, self.radio_discovery, self.radio_local)
