"""An HNSW graph that proposes candidates, with hnswlib's sharp edges covered."""

import json
from collections.abc import Mapping
from typing import Any, Self

import hnswlib
import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Codes, Numbers, numbers

LINKS = 16
BUILD_BREADTH = 100
FIRST_CAPACITY = 1024

# hnswlib measures by L2, which dwells on the largest gaps. This power brings it closest to L1.
_COORDINATES = (np.arange(256) ** 0.75).astype(np.float32)

Arrays = Mapping[str, NDArray[Any]]


class Graph:
    """Distinct codes, each under a label that is handed out again once its code is removed.

    Identical codes would cut the graph into islands, so callers add each one once.
    """

    def __init__(self, length: int) -> None:
        self._hnsw = hnswlib.Index("l2", length)
        self._hnsw.init_index(FIRST_CAPACITY, M=LINKS, ef_construction=BUILD_BREADTH)
        self._free_labels: list[int] = []

    def __len__(self) -> int:
        return self.nodes - len(self._free_labels)

    @property
    def nodes(self) -> int:
        """How many labels exist, free ones included."""
        return int(self._hnsw.element_count)

    def add(self, code: Codes) -> int:
        label = self._free_labels.pop() if self._free_labels else self.nodes
        if label == self._hnsw.max_elements:
            self._hnsw.resize_index(2 * label)
        self._hnsw.add_items(_points(code), label, num_threads=1)
        return label

    def remove(self, label: int) -> None:
        self._hnsw.mark_deleted(label)
        self._free_labels.append(label)

    def propose(self, code: Codes, count: int) -> Numbers | None:
        """The labels of `count` codes near this one, or None if the search reaches fewer."""
        try:
            # hnswlib searches with a breadth of max(ef, k), so ef is never set or restored.
            labels, _ = self._hnsw.knn_query(_points(code), count, num_threads=1)
        except RuntimeError:
            return None
        return numbers(labels[0])

    def links(self) -> Arrays:
        """The graph without its vectors.

        hnswlib's own file would keep the vectors of erased pictures. So this takes apart the state
        that it pickles, whose layout is private, and pyproject.toml pins its minor version.
        """
        state = self._hnsw.__getstate__()[0]
        nodes, vector = _nodes(state)
        state["data_level0"] = np.delete(nodes, vector, axis=1)
        arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
        settings = {name: value for name, value in state.items() if name not in arrays}
        return arrays | {"settings": np.array(json.dumps(settings))}

    @classmethod
    def from_links(cls, links: Arrays, codes: Codes, labels: Numbers) -> Self:
        """Put `codes` back under their `labels`. The other nodes stay blank and free."""
        state = {**links, **json.loads(links["settings"].item())}
        saved = state["data_level0"]
        state["data_level0"] = np.zeros(len(saved) * state["size_data_per_element"], np.int8)
        nodes, vector = _nodes(state)
        nodes[:, : vector.start], nodes[:, vector.stop :] = np.hsplit(saved, [vector.start])
        nodes[:, vector].view(np.float32)[labels] = _points(codes)

        graph = cls(codes.shape[1])
        graph._hnsw = hnswlib.Index(params=state)
        graph._free_labels = np.delete(np.arange(len(nodes)), labels).tolist()
        return graph


def _points(codes: Codes) -> NDArray[np.float32]:
    return _COORDINATES[codes]


def _nodes(state: dict[str, Any]) -> tuple[NDArray[np.int8], slice]:
    """hnswlib's bottom layer as a row of bytes for each label, and where the vector is in a row."""
    nodes = state["data_level0"].reshape(-1, state["size_data_per_element"])
    return nodes, slice(state["offset_data"], state["label_offset"])
