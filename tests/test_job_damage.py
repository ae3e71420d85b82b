"""A damaged record of the job queue, in the real binary's store."""

import ctypes
import ctypes.util

from harness import levee, wait_until
from job_client import Jobs


def overwrite_queue_record(data, key, value):
    """Writes to a stopped store through RocksDB's C interface, so that every checksum holds."""
    library = ctypes.CDLL(ctypes.util.find_library("rocksdb"))
    error = ctypes.c_char_p()

    def call(name, *arguments):
        function = getattr(library, f"rocksdb_{name}")
        function.restype = ctypes.c_void_p
        result = function(*arguments)
        assert error.value is None, error.value
        return ctypes.c_void_p(result)

    def sized(text):
        return text, ctypes.c_size_t(len(text))

    path = bytes(data / "rocksdb")
    options = call("options_create")
    count = ctypes.c_size_t()
    names = call("list_column_families", options, path, ctypes.byref(count), ctypes.byref(error))

    pointers = ctypes.c_void_p * count.value
    tables = pointers()
    families = (count.value, names, pointers(*[options] * count.value), tables)
    database = call("open_column_families", options, path, *families, ctypes.byref(error))

    index = ctypes.cast(names, ctypes.POINTER(ctypes.c_char_p))[: count.value].index(b"queue")
    record = (ctypes.c_void_p(tables[index]), *sized(key), *sized(value))
    call("put_cf", database, call("writeoptions_create"), *record, ctypes.byref(error))

    for table in tables:
        call("column_family_handle_destroy", ctypes.c_void_p(table))
    call("close", database)


def test_a_damaged_job_is_set_aside_and_reported_while_the_others_go_on(server, data):
    jobs = Jobs(server.http())
    server.http().call("PATCH", "/v1/accounts/a", {"concurrency": 1})
    jobs.enqueue({"account": "a", "id": "damaged"}, {"account": "a", "id": "next"})
    jobs.enqueue({"account": "b", "id": "other"})
    assert len(jobs.lease(max_jobs=9, lease_ms=2000)) == 2

    server.stop()
    overwrite_queue_record(data, b"aa\0jdamaged", b"garbage")
    server.start()

    http = server.http()
    jobs = Jobs(http)
    leased = [jobs.lease(wait_ms=30_000)[0] for _ in range(2)]
    assert {job["id"] for job in leased} == {"next", "other"}
    assert [jobs.report("complete", job) for job in leased] == [{}, {}]

    assert http.metric('levee_jobs_total{event="set_aside"}') == 1
    assert http.metric("levee_queue_damage_total") == 1
    wait_until(lambda: "job 'damaged' of account 'a' is damaged" in "".join(server.log))

    server.stop()
    checked = levee("check", "--data", data, check=False)
    assert checked.returncode == 1
    assert "a damaged job was set aside" in checked.stdout

    levee("jobs", "--data", data, "--account", "a", "damaged", "--cancel")
    levee("check", "--data", data)
