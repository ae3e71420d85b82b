"""One notification, run by `levee work`: notify.py FOLDER appends it to the member's inbox there.

An exception makes the exit status 1, and Levee tries again later.
"""

import json
import os
import sys
from pathlib import Path
from urllib.parse import quote


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)

    member = f"{os.environ['LEVEE_JOB_KEY']}@{os.environ['LEVEE_JOB_ACCOUNT']}"
    with (folder / quote(member, safe="@")).open("a") as inbox:
        print(json.dumps(json.load(sys.stdin)), file=inbox)


if __name__ == "__main__":
    main()
