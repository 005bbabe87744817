"""A picture file as a viewer shows it: upright, on white, in 8-bit RGB, at one size."""

import io
import threading
import warnings
from contextlib import closing, nullcontext

import numpy as np
import pi_heif  # type: ignore[import-untyped]
from PIL import ExifTags, IcoImagePlugin, Image, PngImagePlugin, UnidentifiedImageError

from firstspin.arrays import Pixels
from firstspin.errors import InputError, TooLargeError

SIDE = 128
MAX_BYTES = 20_000_000
MAX_PIXELS = 100_000_000
MAX_SIDE = 1_000_000  # each row costs memory of its own, however narrow it is

# Listed one by one, because Pillow also opens formats such as EPS by starting another program.
FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF", "ICO")

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_OVERSAMPLING = 2  # cheap reductions stop at this multiple of SIDE, and a good filter does the rest
_COMPRESSION_NOISE = 12  # levels, of 255
_LARGE_PIXELS = 4_000_000
_one_large_picture = threading.Lock()  # so that many threads take little more memory than one

Image.init()
pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Pillow's default refuses a valid PNG whose colour profile is over 1 MB.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
# These warnings are needless: `decode` checks the size itself, and ignores unreadable metadata.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


class NotAPictureError(InputError):
    """Bytes in none of the supported formats."""


def decode(
    data: bytes,
    *,
    max_bytes: int = MAX_BYTES,
    max_pixels: int = MAX_PIXELS,
    native_size: bool = False,
) -> Pixels:
    """The first frame, resized to (SIDE, SIDE, 3) unless `native_size` is set."""
    if len(data) > max_bytes:
        raise TooLargeError(f"the picture is larger than the limit of {max_bytes:,} bytes")
    kind = _format_of(data)
    try:
        image = _open(data, kind)
        _check_size(*image.size, max_pixels)
        is_large = image.width * image.height > _LARGE_PIXELS
        with _one_large_picture if is_large else nullcontext(), closing(image):
            return _normalised(image, native_size)
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        limit = min(max_pixels, 2 * (Image.MAX_IMAGE_PIXELS or max_pixels))
        raise TooLargeError(f"the picture has more pixels than the limit of {limit:,}") from error
    except Exception as error:  # decoders report damage with a dozen unrelated types
        unnamed = isinstance(error, UnidentifiedImageError)
        cause = "its header cannot be read" if unnamed else " ".join(str(error).split())
        raise InputError(f"the {kind} picture is truncated or damaged: {cause}") from error


def thumbnail(pixels: Pixels) -> bytes:
    """A JPEG of at most SIDE × SIDE pixels, with no metadata."""
    image = Image.fromarray(pixels)
    image.thumbnail((SIDE, SIDE))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=80, optimize=True)
    return file.getvalue()


def is_flat(pixels: Pixels) -> bool:
    """Whether every pixel has the same colour, give or take compression noise."""
    return all(np.ptp(pixels[..., channel]) <= _COMPRESSION_NOISE for channel in range(3))


def _format_of(data: bytes) -> str:
    for kind in FORMATS:
        # This table is undocumented. But `Image.open` fails alike for a damaged header and for a
        # file that is no picture, and the two get different errors here.
        _, has_signature = Image.OPEN[kind]
        if has_signature and has_signature(data[:16]) is True:
            return kind
    if not data:
        raise NotAPictureError("the file is empty, so it is not a picture")
    raise NotAPictureError(f"the file is not a picture in a known format ({', '.join(FORMATS)})")


def _open(data: bytes, kind: str) -> Image.Image:
    """Read the header alone."""
    file = io.BytesIO(data)
    if kind == "ICO":  # Image.open would decode the PNG inside before its size could be checked
        return IcoImagePlugin.IcoFile(file).frame(0)
    return Image.open(file, formats=FORMATS)


def _check_size(width: int, height: int, max_pixels: int) -> None:
    too_many = f"the picture has {width:,} × {height:,} pixels, more than the limit of"
    if width * height > max_pixels:
        raise TooLargeError(f"{too_many} {max_pixels:,}")
    if max(width, height) > MAX_SIDE:
        raise TooLargeError(f"{too_many} {MAX_SIDE:,} a side")


def _normalised(image: Image.Image, native_size: bool) -> Pixels:
    drafted = None if native_size else image.draft(None, (_OVERSAMPLING * SIDE,) * 2)
    _scale_colour_key(image)
    image.load()
    turn = _turn_upright(image)
    image = _on_white(_eight_bit(image))
    if not native_size and image.size != (SIDE, SIDE):
        extent = drafted[1] if drafted else None
        image = image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, extent, _OVERSAMPLING)
    return np.array(image if turn is None else image.transpose(turn))


def _scale_colour_key(image: Image.Image) -> None:
    """Pillow brings a PNG's pixels to 8 bits, but not the one colour that means transparent."""
    if not isinstance(image, PngImagePlugin.PngImageFile) or "transparency" not in image.info:
        return
    key = image.info["transparency"]
    match image.tile[0].args:  # Pillow shows a PNG's bit depth nowhere else
        case "L;2":
            image.info["transparency"] = key % 4 * 85
        case "L;4":
            image.info["transparency"] = key % 16 * 17
        case "RGB;16B":
            image.info["transparency"] = tuple(channel >> 8 for channel in key)


def _turn_upright(image: Image.Image) -> Image.Transpose | None:
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # broken EXIF leaves the pixels as good as ever
        return None


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep grey, which Pillow's own conversion would clip to white."""
    if image.mode in ("I", "F"):  # 32-bit TIFF has no set range, so take the usual one that fits
        levels = np.array(image, np.float32)  # changed in place, since it may be large
        levels[~(np.isfinite(levels) & (levels > 0))] = 0
        brightest = float(levels.max())
        white = next((usual for usual in (1, 255, 65535) if brightest <= usual), brightest)
        levels *= 255 / white
        levels += 0.5
        return Image.fromarray(levels.astype(np.uint8))
    if not image.mode.startswith("I;16"):
        return image
    deep = np.asarray(image)
    grey = (deep >> 8).astype(np.uint8)
    if "transparency" in image.info:
        grey[deep == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def _on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    layer = image if image.mode == "RGBA" else image.convert("RGBA")
    page = Image.new("RGB", image.size, "white")
    page.paste(layer, mask=layer)
    return page
