"""What a service is given, and what it gives back to be run."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from starlette.applications import Starlette

from firstspin.bus import Bus, Subscription
from firstspin.events import Topic
from firstspin.settings import Settings
from firstspin.store import Database
from firstspin.store.transport.mailbox import Mailbox
from firstspin.telemetry import Metrics

SERVICES = ("gateway", "descriptor", "neighbor", "recommender", "listening", "trainer", "monitor")

Clock = Callable[[], float]  # Unix seconds
Job = Callable[[], Awaitable[object]]  # runs until cancelled


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    bus: Bus
    mailbox: Mailbox
    clock: Clock
    metrics: Metrics


@dataclass(frozen=True)
class Service:
    """What each service's `build(context)` returns, once it is fit to handle events."""

    subscriptions: Sequence[Subscription[Any]] = ()
    gives: Sequence[Topic[Any]] = ()  # the topics that it writes to
    tasks: Sequence[Job] = ()
    is_ready: Callable[[], bool] = lambda: True
    model_version: Callable[[], int | None] = lambda: None
    app: Starlette | None = None  # routes of its own, beside health and metrics
