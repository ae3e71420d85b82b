"""Looks for text in every file of a store. Compressed files are read block by block."""

import ctypes
import struct
import subprocess
import tempfile
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from harness import wait_until


def files_in(folders):
    return sorted(path for each in folders for path in Path(each).rglob("*") if path.is_file())


def read_files(folders):
    """Fails if a file comes or goes meanwhile, since text may then move to one that isn't read."""
    paths = files_in(folders)
    contents = {path: path.read_bytes() for path in paths}
    if paths != files_in(folders):
        raise FileNotFoundError("the files changed while they were read")
    return contents


def dump_rocksdb_tables(contents):
    """`sst_dump --command=raw` shows old versions, tombstones and index keys too, in hex."""
    with tempfile.TemporaryDirectory() as scratch:
        dumps = {}
        for number, table in enumerate(path for path in contents if path.suffix == ".sst"):
            Path(scratch, f"{number}.sst").write_bytes(contents[table])
            dumps[table] = Path(scratch, f"{number}_dump.txt")

        # It writes no dump of a table that it can't read.
        subprocess.run(["sst_dump", f"--file={scratch}", "--command=raw"], capture_output=True)
        return {table: dump.read_bytes() for table, dump in dumps.items()}


def dump_cassandra_tables(contents):
    dumps = {}
    for table in (path for path in contents if path.name.endswith("-Data.db")):
        info = table.with_name(table.name.replace("-Data.db", "-CompressionInfo.db"))
        if not contents.get(info):
            raise FileNotFoundError(f"{table.name} is being written or removed")
        dumps[table] = decompress_chunks(contents[table], contents[info])
    return dumps


def decompress_chunks(data, info):
    """Each chunk is its size, an LZ4 block and a checksum. `info` lists where they begin."""
    header = b"\0\x0dLZ4Compressor\0\0\0\0"
    assert info.startswith(header), info[:40]
    _, _, total_size, count = struct.unpack_from(">iiqi", info, len(header))
    starts = struct.unpack_from(f">{count}q", info, len(header) + struct.calcsize(">iiqi"))

    lz4 = ctypes.CDLL("liblz4.so.1")
    chunks = []
    for start, end in pairwise([*starts, len(data)]):
        size, block = int.from_bytes(data[start : start + 4], "little"), data[start + 4 : end - 4]
        chunk = ctypes.create_string_buffer(size)
        assert lz4.LZ4_decompress_safe(block, chunk, len(block), size) == size
        chunks.append(chunk.raw)

    assert sum(map(len, chunks)) == total_size
    return b"".join(chunks)


class Files:
    """All that some folders hold. It raises FileNotFoundError if a table can't be read."""

    def __init__(self, *folders):
        self.contents = read_files(folders)
        dumps = dump_rocksdb_tables(self.contents) | dump_cassandra_tables(self.contents)
        for table, dump in dumps.items():
            self.contents[table] += dump

    def holding(self, text):
        """The names of the files that have the text or the bytes, as they are or in hex."""
        raw = text.encode() if isinstance(text, str) else text
        forms = [raw, raw.hex().encode(), raw.hex().upper().encode()]
        return [
            path.name
            for path, content in self.contents.items()
            if any(form in content for form in forms)
        ]

    def found(self, texts):
        """The files that hold each of the texts, for those that are found."""
        return {text: names for text in texts if (names := self.holding(text))}

    def check(self, *, gone=(), kept):
        """What is `kept` shows that the search can find text at all."""
        assert list(self.found(kept)) == list(kept)
        assert self.found(gone) == {}


def live_files(*folders, until=lambda files: True):
    """Reads a running server's folders until their files hold still and meet the condition."""

    def attempt():
        with suppress(FileNotFoundError):
            files = Files(*folders)
            return files if until(files) else None

    return wait_until(attempt)


def fingerprint_of(author, content):
    """The bytes by which a row or a marker could confirm a guess at a short message's text."""
    xxhash = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxhash.restype = ctypes.c_uint64
    fields = b"".join(bytes([len(text)]) + text.encode() for text in [author, content, ""])
    return (xxhash(fields, ctypes.c_size_t(len(fields))) ^ (1 << 63)).to_bytes(8, "big")
