"""What the gateway lets its clients hold and send."""

from pydantic import Field

from firstspin.settings import MEGABYTE, SettingsGroup


class GatewaySettings(SettingsGroup):
    max_held_bytes: int = Field(default=128 * MEGABYTE, ge=1)
    """The most that all request bodies hold at once, but never under twice the largest allowed."""
    receive_timeout: float = Field(default=30.0, gt=0)
    """Seconds for which the gateway waits for a request's headers, or for more of its body."""
    token_listens_a_day: int = Field(default=50_000, ge=1)
    """What one scrobbler's token may send in a day. A listen with long names counts as several."""
