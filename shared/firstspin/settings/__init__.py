"""Settings, read from FIRSTSPIN_* variables."""

from pathlib import Path
from typing import Literal, Self

from pydantic import DirectoryPath, Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from firstspin import preferences
from firstspin.errors import InputError

MEGABYTE = 1_000_000


class SettingsGroup(BaseSettings):
    """Settings that are read together. A field's docstring is its documentation."""

    model_config = SettingsConfigDict(
        env_prefix="FIRSTSPIN_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    @classmethod
    def read(cls, **overrides: object) -> Self:
        """The environment's settings, under any overrides that are not None."""
        try:
            return cls(**{k: v for k, v in overrides.items() if v is not None})  # type: ignore[arg-type]
        except ValidationError as error:
            first = error.errors()[0]
            field = "".join(map(str, first["loc"][:1])) or "*"
            variable = f"{cls.model_config['env_prefix']}{field}".upper()
            raise InputError(f"{variable} is not valid: {first['msg']}.") from None


class Settings(SettingsGroup):
    api_key: SecretStr | None = None
    """The key to every `/v1` route. `up` makes one if it is unset."""
    read_key: SecretStr | None = None
    """A second key, which can only read and preview."""
    url: str | None = None
    """The gateway, for client commands. By default, the one that serves the data folder."""
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(default=8000, ge=0, le=65535)
    """The gateway's port; 0 picks a free one."""
    data: Path = Field(default_factory=lambda: Path.home() / ".local/share/firstspin")
    """The data folder: embedded Redis, the API key and the index file."""
    redis_url: SecretStr | None = None
    """Your own Redis: a server, any node of a cluster, or Sentinels. Unset, `up` starts one."""
    accept_data_loss: bool = False
    """Work with a Redis that has neither an AOF nor a replica, and so loses writes in a crash."""
    kafka_brokers: str | None = None
    """`host:port,...`. Setting it selects cluster mode."""
    survive_power_loss: bool = True
    """Put embedded Redis's writes on disk before they are answered."""
    aof_folder: Path | None = None
    """Set by `up`: where embedded Redis keeps the files that must be put on disk."""
    demo: bool = False
    """Set by `demo`: the console then says that the community is simulated, and offers samples."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least important logs to write."""

    model: Literal["hybrid", "picture-neighbors", "popular"] = "hybrid"
    """The model that serves a request which names none."""
    like_after: int = Field(default=preferences.LIKE_AFTER_PLAYS, ge=0)
    """An artist is liked after more than this many plays. Fixed once there is data."""
    discovery: float = Field(default=0.0, ge=0, le=1)
    """The share of a list that is reserved for the long tail."""
    playable_only: bool = False
    """Serve only artists that the catalogue lists."""
    control_share: float = Field(default=0.0, ge=0, le=1)
    """The share of listeners who are served the chart, for comparison."""
    train_every: float = Field(default=3600.0, gt=0)
    """Seconds between refits, while listens keep arriving."""

    descriptor: Literal["cs", "fused", "dinov2", "siglip"] = "cs"
    """How pictures are compared. `dinov2` and `siglip` need the `vision` extra."""
    neighbors: int = Field(default=250, ge=1, le=5000)
    """How many picture-neighbors vote."""
    exact_neighbors: bool = False
    """Always scan, never search the HNSW graph."""
    graph_from: int | None = Field(default=None, ge=0)
    """Distinct pictures from which the graph is searched. By default, where it gets faster."""
    neighborhood_max_age: float = Field(default=86_400.0, gt=0)
    """Seconds after which a neighborhood is searched again when read."""
    generic_avatar_users: int = Field(default=preferences.GENERIC_AVATAR_USERS, ge=2, le=5000)
    """A picture that this many users share is taken for a default avatar."""
    keep_thumbnails: bool = True
    """Keep a small copy of each avatar, without metadata."""
    avatar_folder: DirectoryPath | None = None
    """The folder under which `avatar-uploaded` keys are looked up."""
    avatar_base_url: HttpUrl | None = None
    """The URL under which `avatar-uploaded` keys are looked up."""

    max_picture_bytes: int = Field(default=20 * MEGABYTE, ge=1)
    """The largest picture file."""
    max_picture_pixels: int = Field(default=100_000_000, ge=1)
    """The most pixels in a picture."""
    max_request_rows: int = Field(default=10_000, ge=1)
    """The most listens, totals or catalogue rows in a request."""
    max_request_bytes: int = Field(default=32 * MEGABYTE, ge=1)
    """The largest JSON request."""
    max_name_length: int = Field(default=preferences.MAX_NAME_LENGTH, ge=1, le=10_000)
    """The most characters in a name or an id."""
    max_backlog_bytes: int = Field(default=256 * MEGABYTE, ge=1)
    """Writes get 503 while this much waits to be processed."""
    wait_timeout: float = Field(default=10.0, gt=0)
    """Seconds for which `?wait=true` waits."""
    stall_after: float = Field(default=30.0, gt=0)
    """Seconds without progress after which a service is not ready."""
    erase_within: float = Field(default=3600.0, gt=0)
    """Seconds within which a deleted user also leaves the AOF and the index file."""
    keep_listens_days: float | None = Field(default=None, gt=0)
    """Days after which a listen leaves its user's log. Its play stays counted. Unset, none does."""
    dead_letter_days: float = Field(default=7.0, gt=0)
    """How long dead letters are kept."""
