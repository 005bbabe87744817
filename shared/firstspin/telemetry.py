"""Structured logs, and Prometheus metrics that name their service."""

import logging
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

import msgspec
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Metric,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 2.5, 10.0)
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}

M = TypeVar("M", Counter, Gauge, Histogram)

disable_created_metrics()  # type: ignore[no-untyped-call]


class JsonFormatter(logging.Formatter):
    """One object a line. What a call passes as `extra` becomes fields."""

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        } | {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return msgspec.json.encode(fields, enc_hook=str).decode()


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("firstspin", "firstspin_services"):
        logging.getLogger(package).setLevel(level.upper())


class Metrics:
    """One service's metrics. Each is named firstspin_*, and asking twice gives the same one."""

    def __init__(self, service: str) -> None:
        self.service = service
        self.registry = CollectorRegistry()
        self._made: dict[str, Counter | Gauge | Histogram] = {}

    def counter(self, name: str, meaning: str, **labels: str) -> Counter:
        return self._child(Counter, name, meaning, labels)

    def gauge(self, name: str, meaning: str, **labels: str) -> Gauge:
        return self._child(Gauge, name, meaning, labels)

    def seconds(self, name: str, meaning: str, **labels: str) -> Histogram:
        return self._child(Histogram, f"{name}_seconds", meaning, labels, buckets=SECONDS)

    def _child(
        self, kind: type[M], name: str, meaning: str, labels: dict[str, str], **options: object
    ) -> M:
        if name not in self._made:
            self._made[name] = kind(
                f"firstspin_{name}",
                meaning,
                ["service", *labels],
                registry=self.registry,
                **options,  # type: ignore[arg-type]
            )
        child = self._made[name].labels(service=self.service, **labels)
        assert isinstance(child, kind)
        return child


class _Merged(Collector):
    def __init__(self, families: Iterable[Metric]) -> None:
        self._families: dict[str, Metric] = {}
        for family in families:
            first = self._families.setdefault(family.name, family)
            if first is not family:
                first.samples += family.samples

    def collect(self) -> Iterable[Metric]:
        return self._families.values()


def exposition(metrics: Sequence[Metrics], other_pages: Sequence[str] = ()) -> bytes:
    """One page for several services, some of them in other processes."""
    families = [family for each in metrics for family in each.registry.collect()]
    families += [family for page in other_pages for family in text_string_to_metric_families(page)]
    return generate_latest(_Merged(families))
