"""A client of GET /v1/events that reads one block at a time."""

import json
from urllib.parse import urlencode


class Events:
    """An open stream. `cursor` is its last ID, and `error` what it ended with."""

    def __init__(self, server, headers=None, tls=None, **query):
        self.connection = server.http(tls=tls).connection
        path = f"/v1/events?{urlencode(query, doseq=True)}"
        self.connection.request("GET", path, headers=headers or {})
        self.response = self.connection.getresponse()
        assert self.response.status == 200, self.response.read()
        self.cursor = self.error = None

        # Only a resync comes before the block that says that the stream is open.
        self.first = self.read_block()

    def read_block(self):
        """Its fields, with a comment under the empty name. Gives None at the end."""
        fields = {}
        while (line := self.response.readline().decode()) != "\n":
            if not line:
                return None
            name, _, value = line.rstrip("\n").partition(": ")
            fields[name] = value

        self.cursor = fields.get("id", self.cursor)
        if fields.get("", "").startswith("end "):
            self.error = json.loads(fields[""].removeprefix("end "))["error"]
        return fields

    def __iter__(self):
        return self

    def __next__(self):
        while (block := self.read_block()) is not None:
            if "data" in block:
                return json.loads(block["data"])
        raise StopIteration

    def until(self, content):
        """The events up to and including the first with a message that says `content`."""
        events = [next(self)]
        while events[-1].get("message", {}).get("content") != content:
            events.append(next(self))
        return events

    def close(self):
        self.response.close()
        self.connection.close()


def outline(events):
    return [(event["type"], event["channel_id"]) for event in events]
