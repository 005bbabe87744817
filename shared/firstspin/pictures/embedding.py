"""What the descriptors of the `vision` extra share: a model from the hub, and vectors as bytes."""

import hashlib
from abc import abstractmethod
from functools import cache
from typing import Any

import numpy as np
from scipy import fft

from firstspin.arrays import Codes, Pixels, Scores
from firstspin.errors import InputError, UnavailableError
from firstspin.pictures.interface import Descriptor
from firstspin.pictures.l1 import l1_distances

_LENGTH = 768
# A rotated unit vector's coordinates have a spread of 1 / √length. The codes span four each way.
_CODES_PER_UNIT = 32 * _LENGTH**0.5
# From a hash, because stored codes must outlive any change to numpy's random generators.
_SIGNS = np.where(np.frombuffer(hashlib.shake_128(b"dinov2").digest(_LENGTH), np.int8) < 0, -1, 1)


class Embedding(Descriptor):
    """Describing needs the `vision` extra. Comparing codes does not."""

    length = _LENGTH

    @abstractmethod
    def embed(self, pixels: Pixels) -> Scores:
        """(height, width, 3) → (length,), a unit vector."""

    def describe(self, pixels: Pixels) -> Codes:
        return quantise(self.embed(pixels))

    def distances(self, queries: Codes, codes: Codes) -> Scores:
        distances: Scores = l1_distances(queries, codes)
        return distances

    def features(self, codes: Codes) -> Scores:
        rotated = (codes - 127.5) / _CODES_PER_UNIT
        return np.asarray(fft.idct(rotated, norm="ortho") * _SIGNS, np.float32)


def quantise(embeddings: Scores) -> Codes:
    """Codes whose L1 distance ranks pictures as the unit vectors' cosine does.

    A fixed rotation spreads every direction over all the coordinates. Then none is large enough
    to be clipped, and L1 is nearly proportional to Euclidean distance.
    """
    rotated = fft.dct(embeddings * _SIGNS, norm="ortho")
    return np.asarray(np.clip(rotated * _CODES_PER_UNIT + 128, 0, 255), np.uint8)


def unit(vector: Scores) -> Scores:
    return np.asarray(vector / np.linalg.norm(vector), np.float32)


@cache
def pretrained(architecture: str, name: str) -> Any:
    """The model of this name, as the class `architecture` of transformers."""
    try:
        import torch  # noqa: F401  # transformers imports without it, and fails only later
        import transformers
    except ImportError as error:
        raise InputError(
            "this descriptor needs the vision extra: in the checkout, pip install '.[vision]'"
        ) from error
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()  # else it lists every weight that goes unused
    try:
        model = getattr(transformers, architecture).from_pretrained(name, use_safetensors=True)
    except OSError as error:
        raise UnavailableError(
            f"{name} is not in the local cache and could not be fetched from the model hub"
        ) from error
    return model.eval()
