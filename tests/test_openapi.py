"""/openapi.json, held against the server that gives it."""

import re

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


def test_it_has_exactly_the_routes_that_clients_may_use(server, http, document):
    described = {
        (f"{method.upper()} {path}", each["operationId"], each["security"][0]["token"][0])
        for path, methods in document["paths"].items()
        for method, each in methods.items()
    }
    routed = [operation for operation in operations_of(server) if operation.route]
    for_clients = [each for each in routed if not each.between_servers]
    assert described == {(each.route, each.name, each.scope) for each in for_clients}
    assert "/v1/ring/greet" not in document["paths"]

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
    settings = {"rate_limit": {"limit": 1, "period_ms": 10}, "backoff": {}, "weight": None}
    statuses = [
        exchange("POST /v1/channels/{channel_id}/messages", message, channel_id="c"),
        exchange("POST /v1/messages/batch", {"messages": [message | {"channel_id": "c"}]}),
        exchange("GET /v1/channels/{channel_id}/messages", channel_id="c"),
        exchange("POST /v1/jobs", {"jobs": [{"function": "f", "payload": [1, 2]}]}),
        exchange("POST /v1/jobs/lease", {"functions": ["f"]}),
        exchange("PATCH /v1/accounts/{account}", {"weight": 2, "concurrency": None}, account="a"),
        exchange("PATCH /v1/functions/{function}", {"defaults": settings}, function="f"),
        exchange("GET /v1/accounts/{account}/functions/{function}", account="a", function="f"),
        exchange(
            "GET /v1/accounts/{account}/environments/{environment}", account="a", environment="e"
        ),
        exchange("GET /v1/accounts/{account}/jobs", account="default"),
        exchange("GET /v1/channels/{channel_id}/changes", channel_id="c"),
        exchange("PUT /v1/retention", {"account": "a", "days": None}),
        exchange("POST /v1/erasures", {"user": "nobody"}),
        *map(exchange, ["GET /v1/retention", "GET /v1/erasures"]),
        *map(exchange, ["GET /v1/backup", "GET /v1/channels"]),
        *map(exchange, ["GET /v1/accounts", "GET /v1/backlog", "GET /v1/shards", "GET /v1/ring"]),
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

    account, job = "/v1/accounts/{account}", {"function": "g", "account": "a"}
    for route, body in [
        ("POST /v1/jobs", {"jobs": [job | {"id": "w"}, job | {"id": "x", "after": ["w"]}]}),
        (f"PATCH {account}/jobs/{{id}}", {"priority": 1}),
        (f"PUT {account}/schedules/{{id}}", {"cron": "@yearly", "job": job}),
        (f"GET {account}/schedules", None),
        ("GET /v1/functions", None),
        (f"POST {account}/jobs/cancel", {"all": True}),
    ]:
        assert exchange(route, body, account="a", id="x") == 200, route


def operations_in(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


def resolved(document, schema):
    """Without its reference, or its alternative of null."""
    schema = schema.get("anyOf", [schema])[0]
    if "$ref" in schema:
        return document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    return schema


def inputs_of(document, operation):
    """The schema of its body, or else one of its query."""
    if "requestBody" in operation:
        return resolved(document, operation["requestBody"]["content"]["application/json"]["schema"])

    query = [each for each in operation["parameters"] if each["in"] == "query"]
    return {
        "type": "object",
        "properties": {each["name"]: each["schema"] for each in query},
        "required": [each["name"] for each in query if each["required"]],
    }


def required_paths(document, schema):
    """The names that lead to each required field, at any depth."""
    schema = resolved(document, schema)
    if "items" in schema:
        yield from required_paths(document, schema["items"])
    yield from ((name,) for name in schema.get("required", []))
    for name, inner in schema.get("properties", {}).items():
        yield from ((name, *path) for path in required_paths(document, inner))


def least_value(document, schema, path, texts, name="", omit=False):
    """It has what is required, and leads along `path`. With `omit` it lacks the last field."""
    schema = resolved(document, schema)
    if "items" in schema:
        return [least_value(document, schema["items"], path, texts, name, omit)]
    if schema["type"] != "object":
        return texts.get(name, "1") if schema["type"] == "string" else 1

    value = {
        each: least_value(document, schema["properties"][each], (), texts, each)
        for each in schema.get("required", [])
    }
    if len(path) > 1:
        first, *rest = path
        value[first] = least_value(document, schema["properties"][first], rest, texts, first, omit)
    elif path and omit:
        del value[path[0]]
    return value


def test_a_request_needs_exactly_its_required_fields(http, document, tmp_path):
    http.call("POST", "/v1/jobs", {"jobs": [{"function": "f"}]})
    [job] = http.call("POST", "/v1/jobs/lease", {})["jobs"]
    texts = {
        "lease": job["lease"],
        "before": "2020-01-01T00:00:00Z",
        "directory": str(tmp_path / "backup"),
        "to": f"rocksdb:{tmp_path / 'moved'}",
    }

    # These take what only a server can make, except for a stream, whose reply would never end.
    opaque = {"MergeJobs", "CallPeer", "ScrubFiles", "AttachTopic", "ReadEvents", "StreamEvents"}

    def refusal(method, route, operation, path=(), omit=False):
        inputs = least_value(document, inputs_of(document, operation), path, texts, omit=omit)

        # Each of these needs one of several fields, as its description says.
        if operation["operationId"] == "EditMessage":
            inputs["content"] = "edited"
        if operation["operationId"] == "PutSchedule":
            inputs["cron"] = "@yearly"
        if operation["operationId"] == "CancelJobs":
            inputs["all"] = True
        if operation["operationId"] == "ImportMessages" and path:
            inputs["messages"][0]["id"] = "1"
        if operation["operationId"] == "StartErasure":
            inputs["user"] = "nobody"
        if operation["operationId"] == "SearchMessages":
            inputs["account"] = "unused"
        if operation["operationId"] == "SetRetention":
            inputs |= {"account": "unused", "days": 1}

        url = re.sub(r"\{\w+\}", "1", route)
        if "requestBody" in operation:
            status, reply = http.request(method, url, inputs)
        else:
            status, reply = http.request(method, url, **inputs)
        return reply["error"]["message"] if status == 400 else None

    checked = set()
    for method, route, operation in operations_in(document):
        name = operation["operationId"]
        for path in [(), *required_paths(document, inputs_of(document, operation))]:
            if name not in opaque:
                assert refusal(method, route, operation, path) is None, (name, path)
            if path:
                assert refusal(method, route, operation, path, omit=True), (name, path)
                checked.add((name, *path))

    assert {("SendMessage", "content"), ("EnqueueJobs", "jobs", "function")} <= checked


def test_every_operation_has_a_description_and_a_name_of_its_own(document):
    operations = [operation for _, _, operation in operations_in(document)]
    assert [each["operationId"] for each in operations if not each.get("description")] == []
    assert len({each["operationId"] for each in operations}) == len(operations)

    # One comment is above its field, and the other beside it.
    schemas = document["components"]["schemas"]
    assert schemas["Message"]["properties"]["timestamp"]["description"] == "The time in the ID."
    assert (
        "in place of `payload`" in schemas["NewJob"]["properties"]["payload_base64"]["description"]
    )


def test_its_schemas_tell_a_wrong_value_from_a_right_one(document):
    def fits(name, value):
        schema = {"$ref": f"#/components/schemas/{name}", "components": document["components"]}
        return Draft202012Validator(schema).is_valid(value)

    send = {"author_id": "u1", "content": ""}
    message = send | {"id": "1", "channel_id": "c", "timestamp": "2015-01-01T00:00:00.000Z"}
    error = {"error": {"code": "unavailable", "message": "the disk is full"}}

    for name, right, wrong in [
        ("SendMessageBody", send, {}),
        ("SendMessageBody", send | {"metadata": {"a": [1]}}, send | {"metadata": [1]}),
        ("SendMessageBody", send | {"reply_to": "1"}, send | {"reply_to": 1}),
        ("EditMessageBody", {"metadata": None}, {"metadata": "text"}),
        ("Message", message, message | {"metadata": None}),
        ("Message", message, send | {"id": "1", "channel_id": "c"}),
        ("SendMessagesResponse.Entry", message, {}),
        ("SendMessagesResponse.Entry", error, message | error),
        ("NewJob", {"function": "f", "payload": None}, {"payload": 1}),
        ("RedriveJobsBody", {"ids": ["a"]}, {"ids": []}),
        ("UpdateEnvironmentBody", {"weight": None}, {"weight": "2"}),
        ("EnvironmentSettings", {"weight": 1}, {"weight": None}),
        ("BackoffInput", {}, {"jitter": None}),
        ("JobState", "dead", "unspecified"),
        ("ErrorCode", "not_found", "missing"),
    ]:
        assert (fits(name, right), fits(name, wrong)) == (True, False), (name, right, wrong)
