"""What a picture shows, as the DINOv2 vision transformer sees it."""

import hashlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL import Image
from scipy import fft

from firstspin.arrays import Codes, Pixels, Scores
from firstspin.errors import InputError, UnavailableError
from firstspin.pictures.decoding import SIDE
from firstspin.pictures.interface import Descriptor
from firstspin.pictures.l1 import l1_distances

MODEL = "facebook/dinov2-small"

_LENGTH = 2 * 384
_BATCH = 16
_MARGIN = SIDE % 14 // 2  # the model reads whole patches of 14 × 14 pixels
_CHANNEL_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_CHANNEL_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255

# A rotated unit vector's coordinates have a spread of 1 / √length. The codes span four each way.
_CODES_PER_UNIT = 32 * _LENGTH**0.5
# From a hash, because stored codes must outlive any change to numpy's random generators.
_SIGNS = np.where(np.frombuffer(hashlib.shake_128(b"dinov2").digest(_LENGTH), np.int8) < 0, -1, 1)


class Dinov2(Descriptor):
    """Describing needs the `vision` extra. Comparing codes does not."""

    name = "dinov2"
    length = _LENGTH
    compares_by_l1 = True

    def describe(self, pixels: Pixels) -> Codes:
        return quantise(embed([pixels])).ravel()

    def describe_many(self, pixels_list: Sequence[Pixels]) -> Codes:
        codes = np.empty((len(pixels_list), _LENGTH), np.uint8)
        for start in range(0, len(codes), _BATCH):
            codes[start : start + _BATCH] = quantise(embed(pixels_list[start : start + _BATCH]))
        return codes

    def distances(self, queries: Codes, codes: Codes) -> Scores:
        distances: Scores = l1_distances(queries, codes)
        return distances

    def features(self, codes: Codes) -> Scores:
        rotated = (codes - 127.5) / _CODES_PER_UNIT
        return np.asarray(fft.idct(rotated, norm="ortho") * _SIGNS, np.float32)


def embed(pixels_list: Sequence[Pixels]) -> Scores:
    """Unit vectors: the class token and the mean patch token, at equal length, joined."""
    model = _model()
    import torch

    batch = np.array([Image.fromarray(pixels).resize((SIDE, SIDE)) for pixels in pixels_list])
    batch = (batch[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN] - _CHANNEL_MEAN) / _CHANNEL_SPREAD
    with torch.inference_mode():
        tokens = model(torch.from_numpy(batch).permute(0, 3, 1, 2)).last_hidden_state.numpy()
    halves = tokens[:, 0], tokens[:, 1:].mean(axis=1)
    joined = np.hstack([half / np.linalg.norm(half, axis=1, keepdims=True) for half in halves])
    return np.asarray(joined / 2**0.5, np.float32)


def quantise(embeddings: Scores) -> Codes:
    """Codes whose L1 distance ranks pictures as the unit vectors' cosine does.

    A fixed rotation spreads every direction over all the coordinates. Then none is large enough
    to be clipped, and L1 is nearly proportional to Euclidean distance.
    """
    rotated = fft.dct(embeddings * _SIGNS, norm="ortho")
    return np.asarray(np.clip(rotated * _CODES_PER_UNIT + 128, 0, 255), np.uint8)


@cache
def _model() -> Any:
    try:
        import torch  # noqa: F401  # transformers imports without it, and fails only later
        import transformers
    except ImportError as error:
        raise InputError(
            "the dinov2 descriptor needs the vision extra: in the checkout, pip install '.[vision]'"
        ) from error
    transformers.logging.disable_progress_bar()
    try:
        return transformers.Dinov2Model.from_pretrained(MODEL, use_safetensors=True).eval()
    except OSError as error:
        raise UnavailableError(
            f"{MODEL} is not in the local cache and could not be fetched from the model hub"
        ) from error
