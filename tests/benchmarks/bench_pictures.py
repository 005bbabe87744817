"""What a descriptor costs, beside the floor: Pillow decoding the same picture."""

import io
from functools import partial

from PIL import Image

from firstspin.pictures import SIDE, decode, descriptor, picture_files
from tests.benchmarks.measure import Row, side_by_side
from tests.support import DATA

MOST_DECODES = {
    "cs": ("Color Structure", 0.35),
    "cl": ("Color Layout", 1),
    "eh": ("Edge Histogram", 1),
    "dc": ("Dominant Color", 10),
}


def rows(full):
    paths = list(picture_files(DATA / "genres" / "avatars").values())
    files = [path.read_bytes() for path in paths[: None if full else 400]]
    pictures = [decode(file) for file in files]
    for name, (title, at_most) in MOST_DECODES.items():
        ours, floor = side_by_side(
            partial(descriptor(name).describe_many, pictures), partial(decode_with_pillow, files)
        )
        yield Row(
            title,
            "library",
            f"{len(files):,} photographs of {SIDE} × {SIDE}",
            f"{ours / len(files) * 1e6:.0f} µs a picture",
            f"Pillow's JPEG decode, {floor / len(files) * 1e6:.0f} µs",
            ours / floor,
            at_most=at_most,
        )
    yield camera_photograph()


def decode_with_pillow(files):
    for file in files:
        Image.open(io.BytesIO(file)).load()


def camera_photograph():
    file = io.BytesIO()
    photo = Image.open(DATA / "mpeg7" / "pictures" / "astronaut_512x512.png")
    photo.resize((4000, 3000)).save(file, "JPEG", quality=90)
    ours, plain = side_by_side(
        partial(decode, file.getvalue()),
        lambda: Image.open(io.BytesIO(file.getvalue())).resize((SIDE, SIDE)),
    )
    return Row(
        "Decoding an upload",
        "library",
        "a photograph enlarged to 12 megapixels",
        f"{ours * 1e3:.0f} ms",
        f"Pillow's open and resize, {plain * 1e3:.0f} ms",
        plain / ours,
        at_least=2,
    )
