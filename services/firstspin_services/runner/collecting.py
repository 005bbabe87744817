"""Python's garbage collector, set for batches. This module is quick to import."""

import gc

YOUNG_OBJECTS = 50_000  # a batch makes about this many, and frees them itself


def collect_less_often() -> None:
    """Call it before the large imports, which it also speeds up."""
    gc.set_threshold(YOUNG_OBJECTS)
