"""The figures as Prometheus gauges. Every replica shows the same ones, and no data is NaN."""

import math
from typing import get_args

import msgspec

from firstspin.evaluation.live.airplay import PlayedThrough, RadioQuality
from firstspin.evaluation.live.quality import Quality, Segment, SignalQuality
from firstspin.evaluation.live.windows import Signal
from firstspin.service import Context
from firstspin.store.listeners.community import Mode
from firstspin.store.monitor.state import Summaries

MEANINGS = {
    "precision": "The share of listed artists that were first played (discovery), or liked.",
    "precision_gain": "Served over popular, less 1.",
    "precision_gain_bound": "The 95% interval of the gain over all sources and listeners.",
    "scored_lists": "How many lists the current figures rest on.",
    "drift": "1 while the latest lists do worse than earlier ones, else 0.",
    "drift_hit_ratio": "The latest lists' hits, over those expected from as much listening.",
    "control_difference": "Served less the control group, with its 95% interval.",
    "control_lists": "Scored lists of the control group.",
    "open_lists": "Lists that wait for a window to close.",
    "coverage": "The share of all artists that the latest lists name.",
    "default_avatars": "The share of avatars that are flat, or shared by many.",
    "radio_played_through": "The share of the radio's latest tracks that were played through.",
    "radio_tracks": "How many tracks that share rests on.",
    "radio_control_played_through": "The same share in the control group.",
    "radio_control_difference": "Served less the control group, with its 95% interval.",
    "radio_drift": "1 while the latest tracks are skipped more than earlier ones, else 0.",
    "radio_play_ratio": "The latest tracks played through, over those expected of their listeners.",
    "mode": "1 for the serving mode that is on.",
}
IS_DRIFTING = {"steady": 0, "drifting": 1}


class Exporting:
    def __init__(self, context: Context) -> None:
        self._summaries = Summaries(context.database)
        self._metrics = context.metrics
        self._shown = b""

    async def refresh(self) -> None:
        current = await self._summaries.mode()
        for mode in get_args(Mode):
            self._set("mode", mode == current, mode=mode)
        summary = await self._summaries.read() or b"{}"
        if summary == self._shown:
            return
        self._shown, quality = summary, msgspec.json.decode(summary, type=Quality)
        self._set("open_lists", quality.open_lists)
        self._set("coverage", quality.coverage)
        self._set("default_avatars", quality.default_avatars)
        self._show_signal("discovery", quality.discovery)
        self._show_signal("precision", quality.precision)
        self._show_radio(quality.radio)

    def _show_signal(self, signal: Signal, quality: SignalQuality) -> None:
        drift, control = quality.drift, quality.control
        self._set("drift", IS_DRIFTING.get(drift.verdict), signal=signal)
        self._set("drift_hit_ratio", drift.hit_ratio, signal=signal)
        self._set("precision_gain_bound", quality.gain_low, signal=signal, bound="low")
        self._set("precision_gain_bound", quality.gain_high, signal=signal, bound="high")
        self._set("control_lists", control.lists, signal=signal)
        difference = (control.difference, control.low, control.high)
        self._set_estimate("control_difference", difference, {"signal": signal})
        for segment in quality.segments:
            self._show_segment(signal, segment)

    def _show_segment(self, signal: Signal, segment: Segment) -> None:
        labels = {"signal": signal, "source": segment.source, "listener": segment.listener}
        self._set("scored_lists", segment.lists, **labels)
        for artists, figures in (
            ("all", segment),
            ("never-played", segment.never_played),
            ("already-played", segment.already_played),
        ):
            self._set("precision", figures.served, **labels, artists=artists, list="served")
            self._set("precision", figures.popular, **labels, artists=artists, list="popular")
            self._set("precision_gain", figures.gain, **labels, artists=artists)

    def _show_radio(self, radio: RadioQuality) -> None:
        self._set("radio_drift", IS_DRIFTING.get(radio.alarm.verdict))
        self._set("radio_play_ratio", radio.alarm.play_ratio)
        self._show_played_through(radio, by="all", segment="all")
        for segment in radio.segments:
            self._show_played_through(segment, by=segment.by, segment=segment.name)

    def _show_played_through(self, figures: PlayedThrough, **labels: str) -> None:
        control = figures.control
        self._set("radio_tracks", figures.tracks, **labels)
        self._set("radio_control_played_through", control.control, **labels)
        share = (figures.played_through, figures.low, figures.high)
        self._set_estimate("radio_played_through", share, labels)
        difference = (control.difference, control.low, control.high)
        self._set_estimate("radio_control_difference", difference, labels)

    def _set_estimate(
        self, name: str, values: tuple[float | None, ...], labels: dict[str, str]
    ) -> None:
        for estimate, value in zip(("value", "low", "high"), values, strict=True):
            self._set(name, value, **labels, estimate=estimate)

    def _set(self, name: str, value: float | None, **labels: str) -> None:
        gauge = self._metrics.gauge(name, MEANINGS[name], **labels)
        gauge.set(math.nan if value is None else value)
