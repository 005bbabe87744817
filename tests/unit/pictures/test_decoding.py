import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps

from firstspin.errors import InputError, TooLargeError
from firstspin.pictures import SIDE, NotAPictureError, decode, descriptor, is_flat, thumbnail

FORMATS = ["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF", "ICO"]
WHITE = [255, 255, 255]


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    if kind == "HEIF":  # the product's own library only decodes
        turn = image.getexif().get(ExifTags.Base.Orientation, 1)
        heif = pillow_heif.from_bytes("RGB", image.size, image.tobytes())
        heif.save(file, original_orientation=turn, **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


def quarters(width=64, height=64):
    """A picture that looks different after every turn and flip."""
    colours = np.uint8([[(200, 30, 60), (30, 160, 60)], [(30, 60, 200), (230, 220, 60)]])
    return Image.fromarray(colours).resize((width, height), Image.Resampling.NEAREST)


def noise():
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))


def png(width, height, depth=8, colour_type=0, rows=b"", transparent=None):
    """The kinds of PNG that Pillow cannot write."""
    chunks = [(b"IHDR", struct.pack(">IIBBxxx", width, height, depth, colour_type))]
    chunks += [(b"tRNS", transparent)] if transparent else []
    chunks += [(b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        for name, body in chunks
    )


def difference(first, second):
    return np.abs(np.asarray(first, int) - np.asarray(second, int)).mean()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_picture(kind):
    pixels = decode(saved(quarters(), kind))
    assert (pixels.shape, pixels.dtype) == ((SIDE, SIDE, 3), np.uint8)
    assert difference(pixels, quarters(SIDE, SIDE)) < 5


@pytest.mark.parametrize("size", [(3001, 2003), (90, 700)])
def test_the_whole_picture_is_resized_and_none_is_cropped(size):
    assert difference(decode(saved(quarters(*size), "JPEG")), quarters(SIDE, SIDE)) < 3


@pytest.mark.parametrize("size", [(1, 80_000_000), (80_000_000, 1)])
def test_a_very_long_picture_is_refused_from_its_header(size):
    with pytest.raises(TooLargeError, match="1,000,000 a side"):
        decode(png(*size))


def test_one_pixel_is_a_picture():
    assert (decode(saved(Image.new("RGB", (1, 1), (9, 8, 7)))) == (9, 8, 7)).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_upright_once(kind, orientation):
    stored = quarters(96, 64)
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    upright = ImageOps.exif_transpose(stored)
    data = saved(stored, kind, exif=stored.getexif().tobytes())
    assert difference(decode(data, native_size=True), upright) < 5
    assert difference(decode(data), upright.resize((SIDE, SIDE))) < 5


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("exif", [b"not EXIF at all", b"II*\0\x08\0\0\0\xff\xff\x12\x01", b"MM\0*"])
def test_broken_exif_is_done_without(kind, exif):
    data = saved(quarters(), kind, exif=b"Exif\0\0" + exif)
    assert (decode(data) == decode(saved(quarters(), kind))).all()


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "TIFF"])
def test_an_animation_gives_its_first_frame(kind):
    data = saved(quarters(), kind, save_all=True, append_images=[noise()])
    assert difference(decode(data), quarters(SIDE, SIDE)) < 5


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "ICO"])
def test_colours_hidden_under_transparency_do_not_count(kind):
    hidden = noise()
    hidden.putalpha(0)
    assert (decode(saved(hidden, kind, exact=True)) == 255).all()


def test_half_transparent_black_is_grey():
    assert (decode(saved(Image.new("LA", (4, 4), (0, 128)))) == 127).all()


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "key"),
    [
        (1, 0, b"\x00", b"\0\0"),
        (2, 0, b"\x40", b"\0\x01"),
        (4, 0, b"\x50", b"\0\x05"),
        (8, 0, b"\x55", b"\0\x55"),
        (16, 0, b"\x55\x01", b"\x55\x01"),
        (8, 2, b"\x10\x20\x30", b"\0\x10\0\x20\0\x30"),
        (16, 2, b"\x10\x01\x20\x02\x30\x03", b"\x10\x01\x20\x02\x30\x03"),
    ],
)
def test_a_transparent_colour_key_gives_white_at_every_depth(depth, colour_type, row, key):
    assert decode(png(1, 1, depth, colour_type, b"\0" + row, key))[0, 0].tolist() == WHITE
    assert decode(png(1, 1, depth, colour_type, b"\0" + row))[0, 0].tolist() != WHITE


@pytest.mark.parametrize(
    ("kind", "dtype", "level"),
    [
        ("PNG", "<u2", 0x8000),
        ("TIFF", "<u2", 0x8000),
        ("TIFF", ">u2", 0x8000),
        ("TIFF", "f", 0.503),
        ("TIFF", "f", 128),
        ("TIFF", "i", 128),
        ("TIFF", "i", 0x8000),
    ],
)
def test_deep_mid_grey_stays_mid_grey(kind, dtype, level):
    assert (decode(saved(Image.fromarray(np.full((4, 4), level, dtype)), kind)) == 128).all()


def test_a_huge_colour_profile_is_no_obstacle():
    data = saved(quarters(), icc_profile=bytes(3_000_000))
    assert (decode(data) == decode(saved(quarters()))).all()


@pytest.mark.parametrize(
    "data",
    [b"", b"hello", b"<svg xmlns='http://www.w3.org/2000/svg'/>", saved(quarters(), "EPS")],
    ids=["empty", "text", "svg", "eps"],
)
def test_other_files_are_not_pictures(data):
    with pytest.raises(NotAPictureError, match="not a picture"):
        decode(data)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9])
def test_a_truncated_picture_is_refused_as_such(kind, kept):
    data = saved(noise(), kind)
    with pytest.raises(InputError, match=f"the {kind} picture is truncated or damaged"):
        decode(data[: int(len(data) * kept)])


def test_the_limits_are_inclusive():
    data = saved(quarters())
    decode(data, max_bytes=len(data), max_pixels=64 * 64)
    with pytest.raises(TooLargeError, match=f"limit of {len(data) - 1:,} bytes"):
        decode(data, max_bytes=len(data) - 1)
    with pytest.raises(TooLargeError, match="64 × 64 pixels, more than the limit of 4,095"):
        decode(data, max_pixels=64 * 64 - 1)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_001, 60_000])
@pytest.mark.parametrize("inside_an_icon", [False, True])
def test_too_many_pixels_are_refused_from_the_header_alone(side, inside_an_icon):
    data = png(side, side)  # it holds no pixels, so decoding it would report damage instead
    if inside_an_icon:
        data = struct.pack("<3H4B2H2I", 0, 1, 1, 16, 16, 0, 0, 1, 32, len(data), 22) + data
    with pytest.raises(TooLargeError, match="limit of 100,000,000"):
        decode(data)


def test_threads_can_decode_at_once():
    files = [saved(noise(), kind) for kind in FORMATS] * 3
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(decode, files)), list(map(decode, files)))


def test_a_thumbnail_is_a_small_likeness_with_no_metadata():
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Ann"
    original = saved(quarters(600, 600), "JPEG", exif=exif, comment="Ann", icc_profile=b"Ann")
    small = thumbnail(decode(original))
    assert [name for name, _ in Image.open(io.BytesIO(small)).applist] == ["APP0"]
    assert b"Ann" not in small
    assert difference(decode(small), decode(original)) < 5


@pytest.mark.parametrize("kind", FORMATS)
def test_one_colour_is_flat_despite_compression_noise(kind):
    assert is_flat(decode(saved(Image.new("RGB", (301, 203), (200, 30, 60)), kind, quality=50)))


def test_a_small_faint_mark_is_content():
    image = Image.new("RGB", (512, 512), (40, 40, 40))
    image.paste((40, 40, 60), (100, 100, 108, 108))
    assert not is_flat(decode(saved(image)))


class TestRealFiles:
    def test_every_one_gives_a_descriptor(self, data):
        files = sorted(data.glob("image-formats/*/*.*"))
        assert len(files) == 196
        codes = descriptor("cs").describe_many([decode(file.read_bytes()) for file in files])
        assert codes.any(axis=1).all()

    def test_the_exif_rotations_agree(self, data):
        files = data.glob("image-formats/exif-orientation/*.jpg")
        first, *others = (decode(file.read_bytes()) for file in files)
        assert max(difference(first, other) for other in others) < 3  # each shows its own digit

    def test_one_photograph_agrees_across_formats(self, data):
        folder = data / "image-formats" / "pillow"
        original = decode((folder / "hopper.png").read_bytes())
        for extension in ("avif", "bmp", "gif", "jpg", "tif", "webp"):
            assert difference(decode((folder / f"hopper.{extension}").read_bytes()), original) < 10

    def test_16_bit_grey_is_not_white(self, data):
        pixels = decode((data / "image-formats" / "pngsuite" / "basn0g16.png").read_bytes())
        assert len(np.unique(pixels)) > 200
        assert 100 < pixels.mean() < 180
