"""All state, in one Redis or a Redis Cluster. keys.py lists what is kept where."""

from firstspin.store.database import FORMAT, Database, connect
from firstspin.store.servers import OLDEST_REDIS

__all__ = ["FORMAT", "OLDEST_REDIS", "Database", "connect"]
