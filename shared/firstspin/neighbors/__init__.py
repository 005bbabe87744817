"""Which users have the pictures most like this one."""

from firstspin.neighbors.index import PictureIndex

__all__ = ["PictureIndex"]
