"""A folder of pictures, each named after its user."""

from pathlib import Path

from PIL import Image

from firstspin.errors import InputError
from firstspin.pictures.decoding import FORMATS

_EXTENSIONS = {
    extension
    for extension, kind in Image.registered_extensions().items()
    if kind in (*FORMATS, "MPO")  # a camera's MPO file opens as a JPEG
}


def picture_files(folder: Path) -> dict[str, Path]:
    """Each user's file, `folder/<user>.<extension>`. Hidden and other files are passed over."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of pictures")
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.suffix.lower() not in _EXTENSIONS or path.is_dir():
            continue
        if (first := files.setdefault(path.stem, path)) != path:
            raise InputError(
                f"user {path.stem} has two pictures in {folder}: {first.name} and {path.name}"
            )
    return files
