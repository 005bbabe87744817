"""`firstspin describe`: one picture's descriptor."""

from pathlib import Path
from typing import Annotated

import typer

from firstspin.errors import InputError
from firstspin_services.cli.output import JsonFlag, print_json

commands = typer.Typer()

_CODES_PER_LINE = 16


@commands.command()
def describe(
    picture: Annotated[Path, typer.Argument(metavar="PICTURE", help="A picture file.")],
    name: Annotated[
        str,
        typer.Option(
            "--descriptor",
            metavar="NAME",
            help="cs (Color Structure), cl (Color Layout), eh (Edge Histogram), "
            "dc (Dominant Color), fused (cs, cl and eh), dinov2 or siglip.",
        ),
    ] = "cs",
    bins: Annotated[
        int | None,
        typer.Option(metavar="N", help="For Color Structure: 256 (the default), 128, 64 or 32."),
    ] = None,
    native_size: Annotated[
        bool, typer.Option("--native-size", help="Do not resize to 128 × 128 first.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print the codes by which a picture is compared with others."""
    from firstspin import pictures
    from firstspin.pictures.color_structure import ColorStructure
    from firstspin.settings import Settings

    descriptor = pictures.descriptor(name)
    if bins is not None:
        if not isinstance(descriptor, ColorStructure):
            raise InputError(f"--bins is for the descriptor cs, not {name}")
        descriptor = ColorStructure(bins)

    settings = Settings.read()
    with picture.open("rb") as file:
        data = file.read(settings.max_picture_bytes + 1)  # enough to tell that it is too large
    pixels = pictures.decode(
        data,
        max_bytes=settings.max_picture_bytes,
        max_pixels=settings.max_picture_pixels,
        native_size=native_size,
    )
    codes = descriptor.describe(pixels)

    if as_json:
        height, width, _ = pixels.shape
        about = {"descriptor": descriptor.name, "width": width, "height": height}
        print_json({**about, "values": codes.tolist(), **descriptor.fields(codes)})
    else:
        for start in range(0, len(codes), _CODES_PER_LINE):
            print(" ".join(f"{code:3}" for code in codes[start : start + _CODES_PER_LINE]))
