"""The index file: numpy arrays in a zip, whose checksums reveal damage."""

from pathlib import Path

import numpy as np

from firstspin.arrays import Codes, Numbers
from firstspin.errors import InputError
from firstspin.neighbors.graph import Graph

FORMAT = 1


def write(path: Path, graph: Graph, codes: Codes, labels: Numbers) -> None:
    # A fixed name, so that the next save erases whatever a crash left half written.
    partial = path.with_name(f"{path.name}.partial")
    links = graph.links()
    try:
        with partial.open("wb") as file:
            np.savez(file, allow_pickle=False, format=FORMAT, codes=codes, labels=labels, **links)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read(path: Path, length: int) -> tuple[Graph, Codes, Numbers]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            arrays = dict(archive)
        version, codes, labels = (arrays.pop(name) for name in ("format", "codes", "labels"))
        if version == FORMAT and codes.shape[1:] == (length,):
            return Graph.from_links(arrays, codes, labels), codes, labels
    except Exception as error:  # damage surfaces as almost any error of zipfile or numpy
        raise InputError(f"The index file {path} cannot be read: {error}.") from error
    raise InputError(f"The index file {path} is not of format {FORMAT} with {length}-byte codes.")
