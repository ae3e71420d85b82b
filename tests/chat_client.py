"""The message and chat operations by their names, with the same JSON over either protocol."""

import json
import re
from collections.abc import MutableSequence
from functools import partial
from urllib.parse import quote, urlencode

import grpc
from access_support import operations_of
from google.protobuf import descriptor_pb2, json_format
from stock_grpc import StockClient

# Over gRPC these fields hold JSON as text.
RAW_FIELDS = {"metadata", "payload"}


class Refusal(Exception):
    """Its text is the error's code, a colon and the error's message."""


class OverHttp:
    def __init__(self, server):
        self.http = server.http()
        self.routes = {each.name: each.route for each in operations_of(server)}

    def __getattr__(self, name):
        return partial(self.call, self.routes[name])

    def call(self, route, **fields):
        method, pattern = route.split()
        path = re.sub(r"\{(\w+)\}", lambda found: quote(fields.pop(found[1]), safe=""), pattern)

        if method in ("POST", "PATCH"):
            status, reply = self.http.request(method, path, fields)
        else:
            query = {k: json.dumps(v) if isinstance(v, bool) else v for k, v in fields.items()}
            status, reply = self.http.request(method, f"{path}?{urlencode(query, doseq=True)}")

        if status != 200:
            raise Refusal("{code}: {message}".format(**reply["error"]))
        return reply


class OverGrpc:
    def __init__(self, server):
        services = ["levee.v1.Messages", "levee.v1.Chat"]
        clients = [StockClient(server.grpc_address, service) for service in services]
        self.clients = {method.name: each for each in clients for method in each.service.methods}

    def __getattr__(self, name):
        return partial(self.call, self.clients[name], name)

    @staticmethod
    def call(client, name, **fields):
        request = json_format.ParseDict(with_raw_text(fields), client.request_type(name)())
        given = {field.name: value for field, value in request.ListFields()}
        try:
            return as_json(getattr(client, name)(**given))
        except grpc.RpcError as error:
            raise Refusal(f"{error.code().name.lower()}: {error.details()}") from None


def with_raw_text(value):
    if isinstance(value, dict):
        return {k: json.dumps(v) if k in RAW_FIELDS else with_raw_text(v) for k, v in value.items()}
    return [with_raw_text(item) for item in value] if isinstance(value, list) else value


def as_json(message):
    """A protobuf reply, as HTTP would give it."""
    result = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if isinstance(value, MutableSequence):
            if len(value) > 0 or message.DESCRIPTOR.name != "Message":
                result[field.name] = [value_as_json(field, item) for item in value]
        elif not field.has_presence or message.HasField(field.name):
            result[field.name] = value_as_json(field, value)
    return result


def value_as_json(field, value):
    if field.message_type and field.message_type.name == "Timestamp":
        return value.ToDatetime().isoformat(timespec="milliseconds") + "Z"
    if field.message_type:
        return as_json(value)
    if field.enum_type:
        return field.enum_type.values_by_number[value].name.partition("_")[2].lower()
    if field.GetOptions().jstype == descriptor_pb2.FieldOptions.JS_STRING:
        return str(value)
    return json.loads(value) if field.name in RAW_FIELDS else value


class Channel:
    """The operations of `api`, with the channel filled in."""

    def __init__(self, api, name):
        self.api = api
        self.name = name

    def __getattr__(self, operation):
        return partial(getattr(self.api, operation), channel_id=self.name)

    def send(self, author="ann", **fields):
        """Gives the new message's ID."""
        return self.SendMessage(author_id=author, content="hello", **fields)["id"]


def every_item(call, name, **fields):
    """The list `name` of each reply, following the cursors to the end."""
    replies = [call(**fields)]
    while "cursor" in replies[-1]:
        replies.append(call(**fields, cursor=replies[-1]["cursor"]))
    return [item for reply in replies for item in reply[name]]
