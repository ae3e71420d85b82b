"""/openapi.json, held against the server that gives it."""

import pytest
from access_support import operations_of
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate


@pytest.fixture
def document(http):
    return http.call("GET", "/openapi.json")


def test_it_is_valid_openapi(document):
    validate(document)
    assert document["openapi"] == "3.1.0"


def test_it_has_exactly_the_routes_that_are_served(server, http, document):
    described = {
        (f"{method.upper()} {path}", each["operationId"], each["security"][0]["token"][0])
        for path, methods in document["paths"].items()
        for method, each in methods.items()
    }
    routed = [operation for operation in operations_of(server) if operation.route]
    assert described == {(each.route, each.name, each.scope) for each in routed}

    # Only the operation's own route can blame a parameter, and count that as its failure.
    for operation in routed:
        status, reply = http.request(*operation.example_request(), no_such_field=1)
        assert (status, "unknown parameter" in reply["error"]["message"]) == (400, True)
        labels = f'code="invalid_argument",operation="{operation.name}"'
        assert http.metric(f"levee_request_errors_total{{{labels}}}") == 1


def test_real_requests_and_replies_fit_its_schemas(http, document):
    def check(value, holder):
        schema = holder["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": document["components"]}).validate(value)

    def exchange(route, body=None, **names):
        method, pattern = route.split()
        described = document["paths"][pattern][method.lower()]
        if body is not None:
            check(body, described["requestBody"])

        status, reply = http.request(method, pattern.format(**names), body)
        failure = document["components"]["responses"]["Failure"]
        check(reply, described["responses"]["200"] if status == 200 else failure)
        return status

    message = {"author_id": "u1", "content": "hello", "metadata": {"pinned": True}}
    statuses = [
        exchange("POST /v1/channels/{channel_id}/messages", message, channel_id="c"),
        exchange("POST /v1/messages/batch", {"messages": [message | {"channel_id": "c"}]}),
        exchange("GET /v1/channels/{channel_id}/messages", channel_id="c"),
        exchange("POST /v1/jobs", {"jobs": [{"function": "f", "payload": [1, 2]}]}),
        exchange("POST /v1/jobs/lease", {"functions": ["f"]}),
        exchange("PATCH /v1/accounts/{account}", {"weight": 2, "concurrency": None}, account="a"),
        *map(exchange, ["GET /v1/accounts", "GET /v1/shards", "GET /v1/ring"]),
        *map(exchange, ["GET /v1/migration", "GET /v1/activity", "GET /v1/partitions"]),
    ]
    assert set(statuses) == {200}

    names = {"channel_id": "c", "id": http.send("c", "hi")["id"], "emoji": "wave", "user": "u2"}
    reply = message | {"reply_to": names["id"], "mentions": ["u2"], "jobs": [{"function": "f"}]}
    channel = "/v1/channels/{channel_id}"
    for route, body in [
        (f"PUT {channel}/members/{{user}}", None),
        (f"POST {channel}/messages", reply),
        (f"PUT {channel}/messages/{{id}}/reactions/{{emoji}}/{{user}}", None),
        (f"PUT {channel}/pins/{{id}}", None),
        (f"PATCH {channel}", {"metadata": {"topic": "tides"}}),
        (f"POST {channel}/members/{{user}}/read", {"id": names["id"]}),
        (f"GET {channel}", None),
        (f"GET {channel}/pins", None),
        ("GET /v1/users/{user}/channels", None),
    ]:
        assert exchange(route, body, **names) == 200, route

    assert exchange("GET /v1/accounts/{account}/jobs/{id}", account="a", id="none") == 404
