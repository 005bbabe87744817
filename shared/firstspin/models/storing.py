"""A fitted model as named arrays, which is how it is stored, and back."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Stored = TypeVar("Stored")


def within(name: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """The arrays, named as one part of a larger model."""
    return {f"{name}.{inner}": array for inner, array in arrays.items()}


def part(name: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """The arrays that `within` gave this name.

    >>> list(part("links", within("links", {"starts": np.zeros(1)}) | {"codes": np.zeros(1)}))
    ['starts']
    """
    prefix = f"{name}."
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}


def flatten(model: Any) -> Arrays:
    """Of a dataclass whose fields are arrays, None, or more such dataclasses."""
    arrays: Arrays = {}
    for field in fields(model):
        value = getattr(model, field.name)
        if is_dataclass(value):
            arrays |= within(field.name, flatten(value))
        elif value is not None:
            arrays[field.name] = value
    return arrays


def rebuild(kind: type[Stored], arrays: Mapping[str, NDArray[Any]]) -> Stored:
    """What `flatten` was given. A field with no arrays takes its default."""
    values: dict[str, Any] = {}
    for field in fields(kind):  # type: ignore[arg-type]
        if field.name in arrays:
            # numba would compile its kernels afresh for a read-only or unaligned array.
            values[field.name] = np.require(arrays[field.name], None, ["C", "ALIGNED", "WRITEABLE"])
        elif inner := part(field.name, arrays):
            inner_kind: Any = next(iter(get_args(field.type)), field.type)  # of `Kind | None`
            values[field.name] = rebuild(inner_kind, inner)
    return kind(**values)
