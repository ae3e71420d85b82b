"""HTTP load from wrk."""

import re
import subprocess
from pathlib import Path

from bench.run import CLIENT_CORES, expect, pinned

# Sends the requests of a file in turn. Each line is a path, a tab, and the body to POST there.
REPLAY = Path(__file__).with_name("replay.lua")


def requests_a_second(url: str, connections: int, seconds: int, posts: Path | None = None) -> float:
    """GETs the URL, or replays `posts` against its server. Every answer must be a success."""
    options = [f"--threads={len(CLIENT_CORES)}", f"--connections={connections}"]
    options += [f"--duration={seconds}s", "--timeout=30s"]
    target = [url] if posts is None else [f"--script={REPLAY}", url, "--", str(posts)]

    command = pinned(CLIENT_CORES, "wrk", *options, *target)
    report = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    expect("Non-2xx" not in report and "Socket errors" not in report, report)
    return float(re.findall(r"Requests/sec:\s+([\d.]+)", report)[0])
