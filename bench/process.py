"""What a server spends."""

import re
import time
from pathlib import Path

import psutil

from bench.run import expect

IDLE_WINDOW_SECONDS = 0.5
IDLE_SHARE_OF_A_CORE = 0.05
LONGEST_BUSY_SECONDS = 600


def cpu_seconds(pid: int) -> float:
    """In user and kernel mode, with all its children, living or waited for."""
    parent = psutil.Process(pid)
    try:
        spent = [each.cpu_times() for each in (*parent.children(recursive=True), parent)]
    except psutil.NoSuchProcess:  # A child has just ended, and its time has moved to the parent.
        return cpu_seconds(pid)
    return sum(t.user + t.system + t.children_user + t.children_system for t in spent)


def folder_bytes(folder: Path) -> int:
    return sum(each.stat().st_size for each in folder.rglob("*") if each.is_file())


def wait_until_idle(pid: int) -> float:
    """Lets a server finish its background work. Gives when that ended, on the monotonic clock."""
    deadline = time.monotonic() + LONGEST_BUSY_SECONDS
    while True:
        started, before = time.monotonic(), cpu_seconds(pid)
        time.sleep(IDLE_WINDOW_SECONDS)
        if cpu_seconds(pid) - before <= IDLE_WINDOW_SECONDS * IDLE_SHARE_OF_A_CORE:
            return started
        expect(started < deadline, f"a server was still busy after {LONGEST_BUSY_SECONDS} seconds")


def status_megabytes(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024 / 1e6


def resident_megabytes(pid: int) -> float:
    return status_megabytes(pid, "VmRSS")


def peak_megabytes(pid: int) -> float:
    return status_megabytes(pid, "VmHWM")
