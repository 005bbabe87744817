"""The picture index beside faiss's flat L1 index: one thread, one query at a time."""

import tempfile
import time
from pathlib import Path

import faiss
import numpy as np
from PIL import Image

from firstspin.neighbors import PictureIndex
from firstspin.pictures import decode, descriptor, picture_files
from tests.benchmarks.measure import Row, side_by_side
from tests.support import DATA

K = 250
QUERIES = 100
COLOR_STRUCTURE = descriptor("cs")


def rows(full):
    faiss.omp_set_num_threads(1)
    rng = np.random.default_rng(0)
    pictures = photographs("fans")
    queries = rng.permutation(unseen_codes(photographs("genres"), pictures))[:QUERIES]
    codes = jittered_codes(pictures, 1_000_000 if full else 100_000, rng)

    few, many = codes[:3000], codes[:100_000]
    yield from compare("3,000", few, queries, {"Nearest": (build(few).nearest, None)})

    # The shared picture is one of the queries, so that its crowd of holders is asked for too.
    twins = np.where(rng.random((len(many), 1)) < 0.3, queries[0], many)
    for size, held in ("100,000", many), ("100,000, 30% identical", twins):
        default = build(held)
        searches = {
            "Nearest": (default.nearest, 2),
            "Exact scan": (default.nearest_exact, 4),
            "Graph, forced": (build(held, graph_from=1).nearest, 2),
        }
        yield from compare(size, held, queries, searches, least_recall=0.99)

    if full:
        yield from million(codes, queries)


def million(codes, queries):
    index, rebuild = timed(build, codes)
    with tempfile.TemporaryDirectory() as folder:
        index.save(Path(folder) / "index")
        del index
        index, warm = timed(restart, Path(folder) / "index", codes)
    ours, other = f"{warm:.1f} s", f"a rebuild, {rebuild:.0f} s"
    yield Row("Index restart", "library", "1,000,000", ours, other, warm / rebuild, at_most=0.1)
    searches = {"Nearest": (index.nearest, 10), "Exact scan": (index.nearest_exact, None)}
    yield from compare("1,000,000", codes, queries, searches, least_recall=0.98)


def compare(size, codes, queries, searches, least_recall=None):
    """Speed and recall of each of `searches`, which are name → (search, least speed-up)."""
    peer = faiss.IndexFlat(codes.shape[1], faiss.METRIC_L1)
    peer.add(codes.astype(np.float32))
    points = queries.astype(np.float32)
    reaches = peer.search(points, K)[0][:, -1]
    theirs, *taken = side_by_side(
        lambda: [peer.search(point[None], K) for point in points],
        *(lambda s=search: [s(query, K) for query in queries] for search, _ in searches.values()),
        rounds=5,
    )
    other = f"faiss flat L1, {1000 * theirs / QUERIES:.3g} ms"
    for (name, (search, speed_up)), seconds in zip(searches.items(), taken, strict=True):
        ours = f"{1000 * seconds / QUERIES:.3g} ms"
        yield Row(f"{name}: speed", "library", size, ours, other, theirs / seconds, speed_up)

        # faiss breaks ties its own way, so a hit is any user as near as its last one.
        hits = sum(
            (COLOR_STRUCTURE.distances(query[None], codes[found]) <= reach).sum()
            for query, reach in zip(queries, reaches, strict=True)
            for found in [sorted({int(user) for user in search(query, K)})]
        )
        recall, feature = hits / (K * QUERIES), f"{name}: recall@{K}"
        yield Row(feature, "library", size, f"{recall:.4f}", "faiss flat L1", recall, least_recall)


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
