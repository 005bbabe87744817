"""A bag of colour-SIFT features: how often a picture uses each word of a learned vocabulary.

A word is a kind of patch, such as a dark edge on red. The vocabulary must be learned from other
pictures than those that are scored, so this descriptor is for evaluations and is not served.
"""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL import Image
from scipy.cluster.vq import kmeans2, vq
from scipy.spatial.distance import cdist

from firstspin.arrays import Codes, Numbers, Pixels, Scores
from firstspin.errors import InputError
from firstspin.pictures.decoding import SIDE
from firstspin.pictures.interface import Descriptor

WORDS = 512
DIMENSIONS = 64  # that principal components keep of a patch
MAX_TRAINING_PATCHES = 30_000

_GRIDS = ((24, 8), (48, 12))  # the width of a patch and the step to the next, in pixels
_SIFT_WIDTH = 6  # OpenCV describes a square of this many times a keypoint's size
_PATCH_LENGTH = 3 * 128
# From RGB to red against green, yellow against blue, and brightness. Each fills a byte.
_OPPONENTS = (1 / 2, -1 / 2, 0, 127.5), (1 / 4, 1 / 4, -1 / 2, 127.5), (1 / 3, 1 / 3, 1 / 3, 0)


class ColorSift(Descriptor):
    name = "sift"
    length = WORDS

    def describe(self, pixels: Pixels) -> Codes:
        raise InputError(
            "sift learns its vocabulary from many pictures, so only `firstspin evaluate` takes it"
        )

    def measure(self, pixels_list: Sequence[Pixels]) -> Codes:
        """Each picture's patches, laid end to end."""
        return np.array([_patches(pixels).ravel() for pixels in pixels_list], np.uint8)

    def encode(self, measures: Codes, training: Numbers, seed: int) -> Codes:
        """The square root of each word's share of the picture's patches, out of 255."""
        patches = measures.reshape(len(measures), -1, _PATCH_LENGTH)
        axes, words = _vocabulary(patches, training, np.random.default_rng(seed))
        used = [np.bincount(vq(own @ axes, words)[0], minlength=WORDS) for own in patches]
        return np.asarray(np.rint(255 * np.sqrt(np.divide(used, patches.shape[1]))), np.uint8)

    def distances(self, queries: Codes, codes: Codes) -> Scores:
        """Euclidean between square roots, which is Hellinger's distance between the bags."""
        return cdist(self.features(queries), self.features(codes)).astype(np.float32)

    def features(self, codes: Codes) -> Scores:
        return np.asarray(codes / 255, np.float32)


def _patches(pixels: Pixels) -> Codes:
    """(patches, 384) upright RootSIFT of the three opponent channels, on fixed grids."""
    sift, keypoints = _sift()
    opponents = Image.fromarray(pixels).resize((SIDE, SIDE)).convert("RGB", sum(_OPPONENTS, ()))
    gradients = np.hstack(
        [sift.compute(np.asarray(channel), keypoints)[1] for channel in opponents.split()]
    )
    shares = gradients / gradients.sum(axis=1, keepdims=True).clip(min=1)
    return np.asarray(np.minimum(1024 * np.sqrt(shares), 255), np.uint8)  # few roots pass 1/4


def _vocabulary(
    patches: Codes, training: Numbers, random: np.random.Generator
) -> tuple[Scores, Scores]:
    """(384, dimensions) the main axes of the training patches, and (words, dimensions) on them."""
    available = len(training) * patches.shape[1]
    drawn = random.choice(available, min(available, MAX_TRAINING_PATCHES), replace=False)
    picture, patch = np.divmod(drawn, patches.shape[1])
    sample = patches[training[picture], patch].astype(np.float32)
    axes = np.linalg.eigh(np.cov(sample.T)).eigenvectors[:, -DIMENSIONS:].astype(np.float32)
    points = sample @ axes
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of words left unused
        words, _ = kmeans2(points, points[:WORDS], minit="matrix")
    return axes, np.asarray(words, np.float32)


@cache
def _sift() -> tuple[Any, list[Any]]:
    try:
        import cv2
    except ImportError as error:
        raise InputError(
            "this descriptor needs the sift extra: in the checkout, pip install '.[sift]'"
        ) from error
    keypoints = [
        cv2.KeyPoint(x, y, size=width / _SIFT_WIDTH, angle=0)
        for width, step in _GRIDS
        for centres in [range(width // 2, SIDE - width // 2 + 1, step)]
        for y in centres
        for x in centres
    ]
    return cv2.SIFT.create(), keypoints
