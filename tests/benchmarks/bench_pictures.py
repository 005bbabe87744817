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
    for size in (4000, 3000), (1080, 1080):
        yield upload(size)


def decode_with_pillow(files):
    for file in files:
        Image.open(io.BytesIO(file)).load()


def upload(size):
    """Both leave the work to libjpeg, which must read every coefficient, so Pillow is the floor."""
    file = io.BytesIO()
    photo = Image.open(DATA / "mpeg7" / "pictures" / "astronaut_512x512.png")
    photo.resize(size).save(file, "JPEG", quality=90)
    ours, *pillows = side_by_side(
        *(partial(way, file.getvalue()) for way in (decode, by_thumbnail, by_draft)), rounds=15
    )
    floor, way = min(zip(pillows, ("thumbnail()", "draft() and resize()"), strict=True))
    return Row(
        "Decoding an upload",
        "library",
        f"a photograph enlarged to {size[0]} × {size[1]}",
        f"{ours * 1e3:.1f} ms",
        f"Pillow's {way}, {floor * 1e3:.1f} ms",
        ours / floor,
        at_most=1.3,
    )


def by_thumbnail(data):
    Image.open(io.BytesIO(data)).thumbnail((SIDE, SIDE))


def by_draft(data):
    image = Image.open(io.BytesIO(data))
    image.draft(None, (SIDE, SIDE))
    image.resize((SIDE, SIDE))
