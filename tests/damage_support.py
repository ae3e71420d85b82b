"""Ways to harm a stopped store's files, and to see that they stay as they are."""

from pathlib import Path

LARGE_TABLE_BYTES = 5000


def newest_log(data: Path) -> Path:
    return max((data / "rocksdb").glob("*.log"))


def manifest(data: Path) -> Path:
    return max((data / "rocksdb").glob("MANIFEST-*"))


def largest_table(data: Path) -> Path:
    return max((data / "rocksdb").glob("*.sst"), key=lambda path: path.stat().st_size)


def large_tables(data: Path) -> list[Path]:
    """For a killed store with one large table file.

    A running server may compact that file into a new one at any time. A kill in the middle leaves
    both, and only the manifest says which is in use.
    """
    tables = (data / "rocksdb").glob("*.sst")
    return [table for table in tables if table.stat().st_size > LARGE_TABLE_BYTES]


def delete(file: Path) -> None:
    file.unlink()


def empty(file: Path) -> None:
    file.write_bytes(b"")


def halve(file: Path) -> None:
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def zero(file: Path) -> None:
    file.write_bytes(bytes(file.stat().st_size))


def flip_a_bit(file: Path, offset: int) -> None:
    damaged = bytearray(file.read_bytes())
    damaged[offset] ^= 1
    file.write_bytes(damaged)


def flip_the_middle(file: Path) -> None:
    flip_a_bit(file, file.stat().st_size // 2)


def flip_the_end(file: Path) -> None:
    flip_a_bit(file, -1)


def contents(folder: Path) -> dict[Path, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {file.relative_to(folder): file.read_bytes() for file in files}
