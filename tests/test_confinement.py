"""Through no operation can a signed token reach another account's data, or another user's."""

import itertools
import json
import re
from functools import cached_property
from urllib.parse import quote, urlencode

import grpc
import pytest
from access_support import WITH_TOKENS, bearer, operations_of, signed, signing_flags
from confinement_cases import ACCOUNT, CASES, MEMBER, OWNER, SERVER
from google.protobuf import json_format
from harness import ANY_PORTS, Server, channel_path, wait_until
from stock_grpc import StockClient

SECRET = "the-secret-plan"
DENIED = "permission_denied"
DAY_MS = 86_400_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("confinement")
    flags = [*signing_flags(folder), "--user-write-rate", 0]
    server = Server("--data", folder / "data", *ANY_PORTS, *flags, env=WITH_TOKENS)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def operations(server):
    return {operation.name: operation for operation in operations_of(server)}


@pytest.fixture
def victim(server):
    return Victim(server)


class Victim:
    """A new account with one of everything. Ann and Bob are members of its channel; Eve isn't."""

    numbers = itertools.count()

    def __init__(self, server):
        self.admin = server.http(headers=bearer("admin"))
        self.account = f"victim{next(self.numbers)}"
        self.channel = f"{self.account}/general"
        self.function = f"{self.account}-function"
        self.fill_channel()
        self.fill_queue()

    def in_channel(self, method, rest, body=None):
        return self.admin.call(method, channel_path(self.channel, rest).rstrip("/"), body)

    def in_account(self, rest):
        return self.admin.call("GET", f"/v1/accounts/{self.account}{rest}")

    def fill_channel(self):
        self.in_channel("PUT", "members/ann")
        self.in_channel("PUT", "members/bob")
        self.in_channel("PATCH", "", {"metadata": {"topic": SECRET}})
        self.message = self.admin.send(self.channel, SECRET, author_id="ann", nonce="first")["id"]
        self.reply = self.admin.send(self.channel, SECRET, reply_to=self.message)["id"]
        self.in_channel("PUT", f"messages/{self.message}/reactions/wave/ann")
        self.in_channel("PUT", f"pins/{self.message}")

    def fill_queue(self):
        job = {"account": self.account, "function": self.function, "payload": SECRET}
        jobs = [job | {"id": id_} for id_ in ["dead", "leased", "waiting"]]
        self.admin.call("POST", "/v1/jobs", {"jobs": jobs})

        wanted = {"functions": [self.function], "max_jobs": 2, "lease_ms": DAY_MS}
        dead, leased = self.admin.call("POST", "/v1/jobs/lease", wanted)["jobs"]
        failure = {"lease": dead["lease"], "permanent": True}
        self.admin.call("POST", "/v1/jobs/fail", {"jobs": [failure]})
        self.lease = leased["lease"]
        self.shard = self.in_account("")["shard"]

        schedule = {"every_ms": 365 * DAY_MS, "job": job}
        self.admin.call("PUT", f"/v1/accounts/{self.account}/schedules/yearly", schedule)

    @cached_property
    def erasure(self):
        request = {"account": self.account, "user": "eve"}
        return self.admin.call("POST", "/v1/erasures", request)["id"]

    def state(self):
        in_channel = ["", "messages", "members", "pins"]
        in_account = ["", "/jobs", "/jobs?state=dead", "/schedules", "/environments/default"]
        return [
            *(self.in_channel("GET", rest) for rest in in_channel),
            *(self.in_account(rest) for rest in [*in_account, f"/functions/{self.function}"]),
        ]

    def fill(self, request):
        return json.loads(
            re.sub(r"\{(\w+)\}", lambda name: getattr(self, name[1]), json.dumps(request))
        )

    def tokens(self, right):
        """Those that may make a request with this right, and those that may not."""
        account = {"account": self.account}
        ann, bob = [{"sub": "ann"}, account | {"sub": "ann"}], [{"sub": "bob"}]
        strangers = [
            {"account": "other"},
            {"account": self.account[:-1]},
            {"account": "default"},
            {"account": "other", "sub": "ann"},
            {"sub": "eve"},
            account | {"sub": "eve"},
        ]
        allowed, refused = {
            MEMBER: ([*ann, *bob, account], strangers),
            OWNER: ([*ann, account], [*bob, *strangers]),
            ACCOUNT: ([account], [*ann, *strangers]),
            SERVER: ([{}], [account, *ann, *strangers]),
        }[right]
        return [[signed("admin", **claims) for claims in each] for each in (allowed, refused)]


def over_http(server, operation, request, headers):
    """Gives the error's code or None, and all that the server said."""
    method, pattern = operation.route.split()
    fields = dict(request)
    path = re.sub(r"\{(\w+)\}", lambda name: quote(fields.pop(name[1], "1"), safe=""), pattern)

    connection = server.http().connection
    if method in ("GET", "DELETE"):
        connection.request(method, f"{path}?{urlencode(fields, doseq=True)}", None, headers)
    else:
        connection.request(method, path, json.dumps(fields), headers)

    response = connection.getresponse()
    text = "" if operation.streams and response.status == 200 else response.read().decode()
    connection.close()
    return None if response.status == 200 else json.loads(text)["error"]["code"], text


def as_protobuf_json(descriptor, request):
    """Undoes what Levee's JSON does otherwise: raw JSON in strings, and inline messages."""
    fields = {}
    for name, value in request.items():
        field = descriptor.fields_by_name.get(name)
        if field is None:
            inline = next(
                each
                for each in descriptor.fields
                if each.message_type and name in each.message_type.fields_by_name
            )
            fields.setdefault(inline.name, {}).update(
                as_protobuf_json(inline.message_type, {name: value})
            )
        elif isinstance(value, dict):
            nested = field.message_type
            fields[name] = as_protobuf_json(nested, value) if nested else json.dumps(value)
        elif isinstance(value, list) and field.message_type:
            fields[name] = [as_protobuf_json(field.message_type, item) for item in value]
        else:
            fields[name] = value
    return fields


def over_grpc(channel, operation, request, headers):
    message = operation.request_type()
    json_format.ParseDict(as_protobuf_json(message.DESCRIPTOR, request), message)

    kind = channel.unary_stream if operation.streams else channel.unary_unary
    try:
        reply = kind(operation.rpc_path)(
            message.SerializeToString(), metadata=list(headers.items()), timeout=60
        )
        return None, repr(next(reply) if operation.streams else reply)
    except grpc.RpcError as error:
        return error.code().name.lower(), error.details()


@pytest.fixture(scope="module", params=["http", "grpc"])
def call(request, server, operations):
    """Calls an operation by name, over each protocol that has it."""
    channel = StockClient(server.grpc_address).channel

    def call(name, fields, headers):
        if request.param == "http" and operations[name].route:
            return over_http(server, operations[name], fields, headers)
        return over_grpc(channel, operations[name], fields, headers)

    return call


def without(request, names):
    if isinstance(request, list):
        return [without(item, names) for item in request]
    if isinstance(request, dict):
        return {key: without(value, names) for key, value in request.items() if key not in names}
    return request


def test_every_operation_has_a_case(operations):
    assert set(operations) == set(CASES), "add a line to confinement_cases.py"


@pytest.mark.parametrize("name", CASES)
def test_only_the_rightful_token_gets_through(victim, call, name):
    right, template = CASES[name]
    request = victim.fill(template)
    allowed, refused = victim.tokens(right)
    before = victim.state()

    for headers in refused:
        code, text = call(name, request, headers)
        assert (code, SECRET in text) == (DENIED, False), text

    # A name that is left out must not come to mean everybody's.
    other = signed("admin", account="other")
    for names in [{"account"}, {"account", "user", "author_id"}]:
        if (vague := without(request, names)) != request:
            _, text = call(name, vague, other)
            assert SECRET not in text
            assert victim.account not in text.replace(victim.function, "")
    assert victim.state() == before

    # These requests have no meaning without a cluster, so it is enough that they are let in.
    for headers in allowed:
        code, text = call(name, request, headers)
        assert code not in (DENIED, "unauthenticated") if right is SERVER else code is None, text


def test_one_foreign_item_spoils_a_batch(victim, call):
    own_send = {"channel_id": "other/general", "author_id": "ann", "content": "new"}
    own_job, foreign_job = {"function": "f"}, {"function": "f", "account": victim.account}
    jobs = {"jobs": [own_job, foreign_job]}
    own_message = {"channel_id": "other/general", "id": "1"}
    other = signed("admin", account="other")
    before = victim.state()

    for name, request in [
        ("SendMessages", {"messages": [own_send, own_send | {"channel_id": victim.channel}]}),
        ("SendMessages", {"messages": [own_send, own_send | jobs]}),
        ("SendMessage", own_send | jobs),
        ("EditMessage", own_message | {"content": "new"} | jobs),
        ("BulkDeleteMessages", {"channel_id": "other/general", "ids": ["1"]} | jobs),
        ("EnqueueJobs", jobs),
    ]:
        code, text = call(name, request, other)
        assert (code, victim.account in text) == (DENIED, False), name

    assert victim.state() == before
    assert victim.admin.history("other/general") == []


def test_an_end_user_cannot_reach_further_through_a_nested_field(victim, call):
    bob = signed("admin", sub="bob")
    send = {"channel_id": victim.channel, "content": "new"}
    own = victim.admin.send(victim.channel, "mine", author_id="bob")["id"]
    before = victim.state()

    for name, request in [
        ("SendMessages", {"messages": [send, send | {"author_id": "ann"}]}),
        ("SendMessages", {"messages": [send, send | {"channel_id": f"{victim.account}/private"}]}),
        ("SendMessages", {"messages": [send, send | {"jobs": [{"function": "f"}]}]}),
        ("SendMessage", send | {"jobs": [{"function": "f"}]}),
        ("EditMessage", send | {"id": victim.message, "if_author": "ann"}),
        ("BulkDeleteMessages", {"channel_id": victim.channel, "ids": [own, victim.message]}),
    ]:
        assert call(name, request, bob)[0] == DENIED, request
    assert victim.state() == before


def test_nonces_and_ids_mean_nothing_beyond_their_author_and_channel(server, victim):
    bob = server.http(headers=signed(sub="bob"))
    sent = bob.call("POST", channel_path(victim.channel), {"content": "new", "nonce": "first"})
    assert (sent["author_id"], sent["content"]) == ("bob", "new")

    before = victim.state()
    other = server.http(headers=signed(account="other"))
    message = channel_path("other/ids", f"messages/{victim.message}")
    other.send("other/ids", "new", reply_to=victim.message)
    other.call("DELETE", message)
    assert other.request("GET", message)[0] == 404
    assert SECRET not in json.dumps(other.call("GET", f"{message}/replies"))
    assert victim.state() == before


def test_a_cursor_from_another_account_leads_nowhere(server, victim):
    jobs_cursor = victim.in_account("/jobs?limit=1")["cursor"]
    other = server.http(headers=signed(account="other"))

    for path, cursor in [
        ("/v1/accounts/other/jobs", jobs_cursor),
        ("/v1/channels", victim.account),
        ("/v1/accounts", victim.admin.call("GET", "/v1/accounts", limit=1).get("cursor", "")),
    ]:
        reply = json.dumps(other.call("GET", path, cursor=cursor))
        assert SECRET not in reply
        assert not re.search(r'"(id|account)": "victim', reply)


def test_lists_and_activity_show_only_the_tokens_account(server, victim):
    busy = Victim(server)
    busy.in_channel("PUT", "members/ann")
    own = server.http(headers=signed("admin", account=victim.account))

    def ids(path, key):
        return [each["id"] for each in own.call("GET", path)[key]]

    assert ids("/v1/channels", "channels") == [victim.channel]
    assert ids("/v1/users/ann/channels", "channels") == [victim.channel]
    assert ids("/v1/accounts", "accounts") == [victim.account]

    def activity_of_both():
        for each in (victim, busy):
            each.in_channel("GET", "messages")
        hottest = victim.admin.call("GET", "/v1/activity", limit=100)["channels"]
        is_hot = {victim.channel, busy.channel} <= {each["id"] for each in hottest}
        activity = own.call("GET", "/v1/activity", limit=100, samples=10)
        return is_hot and activity["channels"] and activity

    activity = wait_until(activity_of_both)
    assert [each["id"] for each in activity["channels"]] == [victim.channel]
    assert {each["id"] for each in activity["accounts"]} <= {victim.account}
    assert activity["total"]["messages"]["reads"] == activity["channels"][0]["reads"]
    assert (activity["samples"], activity["incidents"]) == ([], [])


def test_an_erasure_stays_within_the_tokens_account(server, victim, call, tmp_path):
    neighbour = Victim(server)
    before = neighbour.state()
    headers = signed("admin", account=victim.account)
    own = server.http(headers=headers)

    for nothing in [{}, {"account": ""}]:
        assert call("StartErasure", nothing, headers)[0] == "invalid_argument"
        assert call("SetRetention", nothing | {"days": 1}, headers)[0] == "invalid_argument"
    for name, fields in [("StartErasure", {}), ("SetRetention", {"days": 1}), ("GetRetention", {})]:
        assert call(name, fields | {"channel": neighbour.channel}, headers)[0] == DENIED
    assert call("GetErasure", {"id": neighbour.erasure}, headers)[0] == "not_found"

    victim.admin.call("POST", "/v1/backup", {"directory": str(tmp_path / "backup")})
    wait_until(lambda: victim.admin.call("GET", "/v1/backup")["state"] == "done")
    path = "/v1/erasures/" + own.call("POST", "/v1/erasures", {"user": "ann"})["id"]
    wait_until(lambda: own.call("GET", path)["state"] == "done")

    [erasure] = own.call("GET", "/v1/erasures")["erasures"]
    assert (erasure["account"], erasure["counts"]["messages"]) == (victim.account, 1)
    assert {each["kind"] for each in erasure["unreached"]} == {"backup"}
    assert str(tmp_path) not in json.dumps(erasure)
    assert str(tmp_path) in json.dumps(victim.admin.call("GET", path))
    assert neighbour.state() == before


def test_a_job_without_an_account_is_the_tokens(server, victim):
    own = server.http(headers=signed("enqueue", account=victim.account))
    own.call("POST", "/v1/jobs", {"jobs": [{"function": "f", "id": "new"}]})
    assert victim.in_account("/jobs/new")["account"] == victim.account


def test_a_worker_with_an_accounts_token_leases_only_its_jobs(server, victim):
    neighbour = Victim(server)
    before = neighbour.state()
    own = server.http(headers=signed("work", account=victim.account))

    for vague in [{}, {"account": ""}]:
        [job] = own.call("POST", "/v1/jobs/lease", vague | {"max_jobs": 100})["jobs"]
        assert (job["account"], job["id"]) == (victim.account, "waiting")
        own.call("POST", "/v1/jobs/release", {"jobs": [{"lease": job["lease"]}]})
    assert neighbour.state() == before


def test_a_lease_does_not_create_its_account(server, victim):
    nobody = server.http(headers=signed("work", account="nobody"))
    assert nobody.call("POST", "/v1/jobs/lease", {"wait_ms": 50})["jobs"] == []

    accounts = victim.admin.call("GET", "/v1/accounts", limit=1000)["accounts"]
    assert "nobody" not in {each["id"] for each in accounts}


@pytest.mark.parametrize("claims", [{"account": "other"}, {"sub": "ann"}])
def test_a_confined_token_gets_no_metrics_and_cannot_pose_as_a_node(server, operations, claims):
    headers = signed("admin", **claims)
    assert server.http(headers=headers).fetch("GET", "/metrics").status == 403

    channel = StockClient(server.grpc_address).channel
    as_node = headers | {"levee-forwarded": "protobuf"}
    code, text = over_grpc(channel, operations["GetChannel"], {"channel_id": "other/c"}, as_node)
    assert (code, "forwarding" in text) == (DENIED, True)
