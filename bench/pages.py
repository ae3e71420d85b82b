"""The texts or IDs in a page of messages, from each side's answer."""

import json

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from bench.peers import postgres, redis

GRPC_PREFIX_BYTES = 5
MESSAGES_FIELD = 1
CONTENT_FIELD = 4
ID_COLUMN = 1
CONTENT_COLUMN = 3


def from_json(answer: bytes) -> list[str]:
    return [message["content"] for message in json.loads(answer)["messages"]]


def from_grpc(answer: bytes) -> list[str]:
    def values(encoded: bytes, number: int) -> list[bytes]:
        parsed = UnknownFieldSet(Empty.FromString(encoded))
        fields = [parsed[index] for index in range(len(parsed))]
        return [field.data for field in fields if field.field_number == number]

    messages = values(answer[GRPC_PREFIX_BYTES:], MESSAGES_FIELD)
    return [b"".join(values(message, CONTENT_FIELD)).decode() for message in messages]


def from_postgres(answer: bytes) -> list[str]:
    return [row[CONTENT_COLUMN].decode() for row in postgres.decode_rows(answer)]


def from_redis(answer: bytes) -> list[str]:
    return [fields[-1] for _, fields in redis.decode(answer)]


def ids_from_json(answer: bytes) -> list[int]:
    return [int(message["id"]) for message in json.loads(answer)["messages"]]


def ids_from_postgres(answer: bytes) -> list[int]:
    return [int.from_bytes(row[ID_COLUMN]) for row in postgres.decode_rows(answer)]
