"""The monitor's settings. `evaluate replay` uses the same windows."""

from pydantic import Field

from firstspin.evaluation.live.windows import DAY, KEPT_LISTS, Signal
from firstspin.settings import SettingsGroup


class MonitorSettings(SettingsGroup):
    discovery_window: int = Field(default=DAY, ge=1)
    """Seconds after a list in which a first play counts. A user has one list scored in each."""
    precision_window: int = Field(default=30 * DAY, ge=1)
    """Seconds after a list in which a like counts."""
    monitor_grace: float = Field(default=3600.0, ge=0)
    """Seconds for which a window that has ended waits for listens that are reported late."""
    monitor_sample: int = Field(default=2_000, ge=1)
    """The most lists scored in one discovery window. Beyond it, users are sampled."""
    monitor_recent: int = Field(default=5_000, ge=1, le=KEPT_LISTS)
    """How many of the latest scored lists the current figures cover."""

    @property
    def windows(self) -> dict[Signal, int]:
        return {"discovery": self.discovery_window, "precision": self.precision_window}
