"""Abstract profile pictures: three shaded shapes on a gradient, in a scene's colours."""

import io
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from firstspin.arrays import Codes, Pixels
from firstspin.simulation.scenes import SCENES

SIDE = 128
_COLOUR_JITTER = 12
_PALETTES = np.array([list(bytes.fromhex(scene.palette)) for scene in SCENES]).reshape(-1, 5, 3)
_X = np.linspace(0, 1, SIDE, dtype=np.float32)[None, :]
_Y = _X.T

# A shape is each pixel's distance inside its edge, in picture widths.
Shapes = Iterator[NDArray[np.floating]]


def avatar(scene: int, rng: np.random.Generator) -> bytes:
    """A JPEG in the colours of `SCENES[scene]`."""
    file = io.BytesIO()
    Image.fromarray(_paint(scene, rng)).save(file, "JPEG", quality=88)
    return file.getvalue()


def simulated_codes(count: int, seed: int = 0) -> Codes:
    """Color Structure codes in bulk, (count, 256): jittered blends of painted avatars' codes.

    Every seed blends the same avatars, so one seed's codes make fair queries for another's.
    """
    from firstspin.pictures import descriptor  # loads numba, which painting does not need

    describe, rng = descriptor("cs").describe, np.random.default_rng(0)
    painted = np.array([describe(_paint(n % len(SCENES), rng)) for n in range(600)], np.float32)
    rng = np.random.default_rng(seed)
    codes = np.empty((count, painted.shape[1]), np.uint8)
    for block in np.split(codes, range(1024, count, 1024)):
        main, other = painted[rng.integers(len(painted), size=(2, len(block)))]
        share = rng.random((len(block), 1), np.float32) / 2
        jitter = 0.7 + 0.6 * rng.random(block.shape, np.float32)
        block[:] = np.minimum((main + share * (other - main)) * jitter, 255)
    return codes


def _paint(scene: int, rng: np.random.Generator) -> Pixels:
    jittered = _PALETTES[scene] + rng.normal(0, _COLOUR_JITTER / 2, (5, 3))
    colours = (jittered + rng.normal(0, _COLOUR_JITTER, 3)).clip(0, 255).astype(np.float32)
    top, bottom, *fills = colours[:, :, None, None]
    canvas = np.repeat(top + (bottom - top) * _Y, SIDE, axis=2)  # (3, height, width)
    style = (_landscape, _orbs, _record, _ribbons)[rng.integers(4)]
    for shape, fill in zip(style(rng), fills, strict=True):
        shaded = fill + (bottom - fill) * (1 - _Y) * 0.3
        canvas += (shaded - canvas) * (shape * SIDE).clip(0, 1)
    return np.stack(list(canvas.astype(np.uint8)), axis=-1)


def _landscape(rng: np.random.Generator) -> Shapes:
    yield _disc(rng.uniform(0.25, 0.75), rng.uniform(0.3, 0.5), rng.uniform(0.14, 0.28))
    horizon = rng.uniform(0.5, 0.68)
    yield _Y - horizon - _wave(rng)
    yield _Y - horizon - rng.uniform(0.14, 0.24) - _wave(rng)


def _orbs(rng: np.random.Generator) -> Shapes:
    turn = rng.uniform(0, 2 * np.pi)
    for n, radius in enumerate((0.4, 0.28, 0.16)):
        x, y = (0.5 + 0.22 * float(along(turn + 2.2 * n)) for along in (np.cos, np.sin))
        yield _disc(x, y, radius * rng.uniform(0.8, 1.2))


def _record(rng: np.random.Generator) -> Shapes:
    disc = _disc(rng.uniform(0.3, 0.7), rng.uniform(0.3, 0.7), rng.uniform(0.4, 0.55))
    groove = rng.uniform(0.09, 0.14)
    for n in range(3):
        yield disc - n * groove


def _ribbons(rng: np.random.Generator) -> Shapes:
    slope = _Y - rng.uniform(-0.7, 0.7) * (_X - 0.5) - _wave(rng)
    for level in (0.3, 0.55, 0.8):
        yield slope - level - rng.uniform(-0.08, 0.08)


def _disc(x: float, y: float, radius: float) -> NDArray[np.floating]:
    return np.asarray(radius - np.sqrt((_X - x) ** 2 + (_Y - y) ** 2))


def _wave(rng: np.random.Generator) -> NDArray[np.floating]:
    phase = rng.uniform(3, 8) * _X + rng.uniform(0, 2 * np.pi)
    return np.asarray(rng.uniform(0.03, 0.09) * np.sin(phase))
