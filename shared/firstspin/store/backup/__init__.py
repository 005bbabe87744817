"""All state as a stream of frames and back, and the upgrade from format 1."""

from firstspin.store.backup.exporting import export
from firstspin.store.backup.format_1.migration import Upgraded
from firstspin.store.backup.format_1.upgrading import running_services, upgrade
from firstspin.store.backup.importing import restore

__all__ = ["Upgraded", "export", "restore", "running_services", "upgrade"]
