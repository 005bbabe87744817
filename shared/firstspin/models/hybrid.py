"""The ranker that serves: picture, picks, plays and likes, each as far as there is evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers, Ragged, Scores, numbers
from firstspin.models.evidence import Community, Evidence
from firstspin.models.factors import Factors
from firstspin.models.interactions import Interactions
from firstspin.models.links import Links, shared_fans, unit_rows
from firstspin.models.peers import peer_scores, peer_shares
from firstspin.models.picture_taste import PictureTaste
from firstspin.models.tags import Tags
from firstspin.models.taste import Taste

LINKS = 100  # kept for each artist
LINK_WEIGHT = 0.2
TAG_WEIGHT = 0.1
PEER_WEIGHT = 1.0
PRIOR_WEIGHT = 0.2
MINOR_REASON = 0.25  # a second reason must have at least this share of the first


@dataclass(frozen=True, eq=False)
class Trained:
    """What a fit learns about artists. Nothing in it is kept by user."""

    factors: Factors
    links: Links
    tags: Tags

    def known(self, taste: Taste) -> Taste:
        """The part of a taste that is about artists who were there at the fit."""
        known = taste.artists.searchsorted(len(self.factors.scales))
        return Taste(taste.artists[:known], taste.weights[:known])


@dataclass(frozen=True, eq=False)
class Hybrid:
    trained: Trained | None = None
    pictures: PictureTaste = field(default_factory=PictureTaste)

    @classmethod
    def fit(
        cls, interactions: Interactions, pictures: PictureTaste | None = None, seed: int = 0
    ) -> Self:
        pictures = pictures or PictureTaste()
        if not interactions.shape[1]:
            return cls(None, pictures)
        links = Links.of(unit_rows(shared_fans(interactions.likes, LINKS, 2, seed)))
        return cls(
            Trained(Factors.fit(interactions, seed), links, Tags.fit(interactions)), pictures
        )

    def wants_peers(self, evidence: Evidence) -> bool:
        if self.trained is None:
            return True
        return not self.trained.links.lead_from(
            self.trained.known(Taste.of(evidence)).favoured
        ).any()

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        taste = Taste.of(evidence)
        if evidence.picture is None and not len(evidence.neighbor_likes):
            prior = community.fans.astype(np.float32) / np.float32(max(community.listeners, 1))
        else:
            prior = self.pictures.scores(evidence, community)
        if not len(taste.artists):
            return prior
        amount = float(np.abs(taste.weights).sum())
        linked = np.zeros(
            max(len(prior), len(self.trained.factors.scales) if self.trained else 0), np.float32
        )
        latent = linked[:0]
        if self.trained:
            known = self.trained.known(taste)
            latent = self.trained.factors.scores(known)
            self.trained.links.spread(known.artists, known.weights * (LINK_WEIGHT / amount), linked)
            self.trained.tags.add(
                Taste(known.artists, known.weights * (TAG_WEIGHT / amount)), linked
            )
        linked, latent = linked[: len(prior)], latent[: len(prior)]
        if len(evidence.peer_likes):
            linked += PEER_WEIGHT * peer_scores(evidence.peer_likes, taste, community.fans)
        _blend(linked, latent, prior, PRIOR_WEIGHT / amount)
        return linked

    def reasons(self, evidence: Evidence, items: Numbers) -> list[Numbers]:
        taste = Taste.of(evidence)
        shares = np.zeros((len(taste.artists), len(items)), np.float32)
        if self.trained:
            known, old = self.trained.known(taste), items < len(self.trained.factors.scales)
            shares[: len(known.artists), old] = self.trained.factors.shares(known, items[old])
        if len(evidence.peer_likes):
            shares += peer_shares(evidence.peer_likes, taste, items)
        shares[(taste.weights < 0)[:, None] | (taste.artists[:, None] == items)] = 0
        best = np.argsort(-shares, axis=0, kind="stable")[:2]
        strengths = np.take_along_axis(shares, best, axis=0)
        named = strengths > MINOR_REASON * np.abs(strengths[:1])
        return [own[keep] for own, keep in zip(taste.artists[best].T, named.T, strict=True)]

    def similar(
        self, artist: int, community: Community, peer_likes: Ragged | None = None
    ) -> Scores:
        evidence = Evidence(liked=numbers([artist]), peer_likes=peer_likes or Ragged.of())
        scores = self.scores(evidence, community)
        scores[artist] = 0
        return scores

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {f"pictures.{name}": array for name, array in self.pictures.to_arrays().items()}
        return arrays | (_flatten(self.trained, "trained") if self.trained else {})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        pictures = {
            name.removeprefix("pictures."): arrays[name]
            for name in arrays
            if name.startswith("pictures.")
        }
        trained = _rebuild(Trained, arrays, "trained") if len(arrays) > len(pictures) else None
        return cls(trained, PictureTaste.from_arrays(pictures))


def _flatten(part: Any, path: str) -> dict[str, NDArray[Any]]:
    if isinstance(part, np.ndarray):
        return {path: part}
    inner = (_flatten(getattr(part, f.name), f"{path}.{f.name}") for f in fields(part))
    return {name: array for arrays in inner for name, array in arrays.items()}


def _rebuild(kind: Any, arrays: Mapping[str, NDArray[Any]], path: str) -> Any:
    if path in arrays:
        return np.require(arrays[path], requirements="CAW")
    return kind(*(_rebuild(f.type, arrays, f"{path}.{f.name}") for f in fields(kind)))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _blend(scores: Scores, latent: Scores, prior: Scores, prior_weight: float) -> None:
    zero, squares = np.float32(0), np.float32(1e-30)
    for artist in range(len(latent)):
        linked = scores[artist]
        hunch = (
            latent[artist]
            if prior[artist] > 0
            else (max(latent[artist], zero) if linked > 0 else zero)
        )
        scores[artist] = linked + hunch
    for artist in range(len(prior)):
        squares += prior[artist] * prior[artist]
    scale = np.float32(prior_weight / np.sqrt(squares))
    for artist in range(len(scores)):
        base, signal = scale * prior[artist], scores[artist]
        scores[artist] = max(signal, zero) + base * base / (
            base - min(signal, zero) + np.float32(1e-30)
        )
