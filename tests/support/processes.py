"""Finding the processes that a test has started."""

import subprocess
from typing import NamedTuple


class Running(NamedTuple):
    parent: int
    resident_bytes: int
    command: str


def processes():
    """By id, for those that are not zombies."""
    columns = "pid=,ppid=,rss=,stat=,args="
    table = subprocess.check_output(["ps", "-axww", "-o", columns], text=True)
    return {
        int(pid): Running(int(parent), 1024 * int(kilobytes), command)
        for pid, parent, kilobytes, state, command in (
            row.split(None, 4) for row in table.splitlines()
        )
        if "Z" not in state
    }


def family(root):
    """A process and all its descendants, by id."""
    table, found = processes(), [root]
    for pid in found:
        found += [child for child, running in table.items() if running.parent == pid]
    return {pid: table[pid] for pid in found if pid in table}
