"""The picture index beside faiss's flat index and its HNSW: one thread, one query at a time."""

import tempfile
import time
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from PIL import Image

from firstspin.neighbors import PictureIndex
from firstspin.neighbors.graph import BUILD_BREADTH, LINKS
from firstspin.pictures import decode, descriptor, picture_files
from tests.benchmarks.measure import Row, side_by_side
from tests.support import DATA

K = 250
QUERIES = 100
BREADTHS = [round(100 * 1.15**step) for step in range(28)]  # from 100 to over 4,000
COLOR_STRUCTURE = descriptor("cs")


def rows(full):
    faiss.omp_set_num_threads(1)
    rng = np.random.default_rng(0)
    pictures = photographs("fans")
    queries = rng.permutation(unseen_codes(photographs("genres"), pictures))[:QUERIES]
    codes = jittered_codes(pictures, 1_000_000 if full else 100_000, rng)

    few, many = codes[:3000], codes[:100_000]
    yield from Trial("3,000", few, queries).beside_flat({"Nearest": (build(few).nearest, None)})

    trial, default = Trial("100,000", many, queries, least_recall=0.99), build(many)
    yield from trial.beside_flat({"Exact scan": (default.nearest_exact, 4)})
    forced = build(many, graph_from=1)
    yield from trial.beside_graph(
        {"Nearest": (default.nearest, 2), "Graph, forced": (forced.nearest, None)}
    )

    # The shared picture is one of the queries, so that its crowd of holders is asked for too.
    twins = np.where(rng.random((len(many), 1)) < 0.3, queries[0], many)
    trial = Trial("100,000, 30% identical", twins, queries, least_recall=0.99)
    yield from trial.beside_flat({"Exact scan": (build(twins).nearest_exact, 4)})

    if full:
        yield trial.recall_row("Graph, forced", build(twins, graph_from=1).nearest)
        yield from million(codes, queries)


def million(codes, queries):
    index, rebuild = timed(build, codes)
    with tempfile.TemporaryDirectory() as folder:
        index.save(Path(folder) / "index")
        del index
        index, warm = timed(restart, Path(folder) / "index", codes)
    ours, other = f"{warm:.1f} s", f"a rebuild, {rebuild:.0f} s"
    yield Row("Index restart", "library", "1,000,000", ours, other, warm / rebuild, at_most=0.1)
    trial = Trial("1,000,000", codes, queries, least_recall=0.98)
    yield from trial.beside_flat({"Exact scan": (index.nearest_exact, 4)})
    yield from trial.beside_graph({"Nearest": (index.nearest, 2)})


class Trial:
    """Compares `searches`, which are name → (search, least speed-up), on one set of codes."""

    def __init__(self, size, codes, queries, least_recall=None):
        self.size, self.codes, self.queries, self.least_recall = size, codes, queries, least_recall
        self.flat = faiss.IndexFlat(codes.shape[1], faiss.METRIC_L1)
        self.flat.add(codes.astype(np.float32))
        self.reaches = self.flat.search(queries.astype(np.float32), K)[0][:, -1]

    def beside_flat(self, searches):
        return self._beside("faiss flat L1", searching(self.flat), searches)

    def beside_graph(self, searches):
        """faiss's graph is built as ours is, and searched just widely enough for the recall."""
        graph = faiss.IndexHNSWFlat(self.codes.shape[1], LINKS, faiss.METRIC_L1)
        graph.hnsw.efConstruction = BUILD_BREADTH
        graph.add(self.codes.astype(np.float32))
        for breadth in BREADTHS:
            graph.hnsw.efSearch = breadth
            if (recall := self.recall(searching(graph))) >= self.least_recall:
                break
        name = f"faiss HNSW L1, efSearch {breadth}, recall {recall:.4f}"
        return self._beside(name, searching(graph), searches)

    def _beside(self, peer_name, peer, searches):
        every_search = [peer, *(search for search, _ in searches.values())]
        theirs, *taken = side_by_side(*(partial(self._ask, s) for s in every_search), rounds=5)
        other = f"{peer_name}, {1000 * theirs / QUERIES:.3g} ms"
        for (name, (search, speed_up)), seconds in zip(searches.items(), taken, strict=True):
            ours, ratio = f"{1000 * seconds / QUERIES:.3g} ms", theirs / seconds
            yield Row(f"{name}: speed", "library", self.size, ours, other, ratio, speed_up)
            yield self.recall_row(name, search)

    def recall_row(self, name, search):
        recall, feature = self.recall(search), f"{name}: recall@{K}"
        ours, other = f"{recall:.4f}", "faiss flat L1"
        return Row(feature, "library", self.size, ours, other, recall, self.least_recall)

    def recall(self, search):
        """faiss breaks ties its own way, so a hit is any user as near as its last one."""
        hits = 0
        for query, reach, users in zip(self.queries, self.reaches, self._ask(search), strict=True):
            found = sorted({int(user) for user in users} - {-1})  # faiss pads a short answer
            hits += (COLOR_STRUCTURE.distances(query[None], self.codes[found]) <= reach).sum()
        return hits / (K * QUERIES)

    def _ask(self, search):
        return [search(query, K) for query in self.queries]


def searching(faiss_index):
    return lambda query, k: faiss_index.search(query[None].astype(np.float32), k)[1][0]


def build(codes, **options):
    return filled(PictureIndex(codes.shape[1], **options), codes)


def restart(path, codes):
    return filled(PictureIndex.load(path, codes.shape[1]), codes)


def filled(index, codes):
    index.put([str(row) for row in range(len(codes))], codes)
    index.drop_unused()
    while index.needs_upkeep:
        index.upkeep()
    return index


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def photographs(collection):
    files = picture_files(DATA / collection / "avatars").values()
    return [decode(path.read_bytes()) for path in files]


def unseen_codes(pictures, indexed):
    """The codes of those `pictures` that are not also among the `indexed`."""
    seen = {code.tobytes() for code in COLOR_STRUCTURE.describe_many(indexed)}
    return [code for code in COLOR_STRUCTURE.describe_many(pictures) if code.tobytes() not in seen]


def jittered_codes(pictures, count, rng):
    """Color Structure of random crops, each with its own exposure and white balance."""
    images = [Image.fromarray(pixels) for pixels in pictures]
    sizes = rng.integers(64, 129, (count, 2))
    corners = rng.integers(0, 129 - sizes)
    gains = rng.lognormal(0, 0.15, (count, 1)) * rng.lognormal(0, 0.05, (count, 3))
    codes = np.empty((count, COLOR_STRUCTURE.length), np.uint8)
    for n, (box, gain) in enumerate(zip(np.hstack([corners, corners + sizes]), gains, strict=True)):
        crop = images[n % len(images)].crop(box.tolist())
        lit = crop.convert("RGB", tuple((np.eye(3, 4) * gain[:, None]).flat))
        codes[n] = COLOR_STRUCTURE.describe(np.asarray(lit))
    return codes
