"""What a server spends."""

import re
from pathlib import Path

import psutil


def cpu_seconds(pid: int) -> float:
    """In user and kernel mode, with all its children, living or waited for."""
    parent = psutil.Process(pid)
    try:
        spent = [each.cpu_times() for each in (*parent.children(recursive=True), parent)]
    except psutil.NoSuchProcess:  # A child has just ended, and its time has moved to the parent.
        return cpu_seconds(pid)
    return sum(t.user + t.system + t.children_user + t.children_system for t in spent)


def status_megabytes(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024 / 1e6


def resident_megabytes(pid: int) -> float:
    return status_megabytes(pid, "VmRSS")


def peak_megabytes(pid: int) -> float:
    return status_megabytes(pid, "VmHWM")
