# Generated from /openapi.json by `./x generate`. Don't edit it.
"""Levee's requests and replies, which are plain dicts. An ID is a string."""

from typing import Any, Literal, NotRequired, TypedDict


class AccountCounts(TypedDict):
    scheduled: int
    ready: int
    leased: int
    dead: int
    blocked: NotRequired[int]
    """An account leaves it out if it is 0."""


class Account(TypedDict):
    id: str
    weight: float
    """Its share of the workers, relative to others."""
    concurrency: NotRequired[int]
    """The most jobs that may be leased at once."""
    paused: bool
    """While it is, none of its jobs is leased."""
    tier: str
    """Changing it moves the account."""
    max_backlog: NotRequired[int]
    """While this many jobs are scheduled, ready or blocked, an enqueue fails with
    resource_exhausted.
    """
    shard: str
    counts: AccountCounts
    moving_to: NotRequired[str]
    unknown: NotRequired[bool]
    """Set only if the account has never had a job or a setting. The other fields then show what
    it would begin with.
    """


class ChannelRates(TypedDict):
    """Each is per second."""

    reads: float
    """Pages served."""
    store_reads: float
    """Pages that had to be read from the engine."""
    writes: float
    other_reads: float
    """Single messages, changes and exports."""
    errors: float


class JobRates(TypedDict):
    enqueued: float
    """Per second."""
    leased: float
    completed: float
    failed: float
    workers: float
    """Leases held, on average."""
    mean_wait_ms: NotRequired[float]
    """From when a job was due until it was leased. Absent if none was."""
    max_wait_ms: NotRequired[float]


class Percentiles(TypedDict):
    p50_ms: float
    p99_ms: float


class ActivitySample(TypedDict):
    """About one second of the whole node. A latency is absent if there was no such call."""

    time: str
    messages: ChannelRates
    jobs: JobRates
    errors: float
    """Failed requests of any kind, per second."""
    read_latency: NotRequired[Percentiles]
    write_latency: NotRequired[Percentiles]
    enqueue_latency: NotRequired[Percentiles]
    job_wait: NotRequired[Percentiles]


class AddReactionResponse(TypedDict):
    pass


class Backoff(TypedDict):
    """It is replaced as a whole."""

    initial_ms: int
    """The first wait; 1,000 if absent."""
    max_ms: int
    """The longest wait; 3,600,000 if absent."""
    multiplier: float
    """Of each wait over the last; 2 if absent."""
    jitter: float
    """The part by which a wait varies; 0.2 if absent."""


class BackoffInput(TypedDict):
    """It is replaced as a whole."""

    initial_ms: NotRequired[int]
    """The first wait; 1,000 if absent."""
    max_ms: NotRequired[int]
    """The longest wait; 3,600,000 if absent."""
    multiplier: NotRequired[float]
    """Of each wait over the last; 2 if absent."""
    jitter: NotRequired[float]
    """The part by which a wait varies; 0.2 if absent."""


class Backup(TypedDict):
    number: int
    """Counts from 1 in its directory."""
    taken: str
    """It holds every write that was acknowledged before this."""
    bytes: int
    """What a restore writes, and how much of it the directory didn't have yet."""
    new_bytes: int
    folders: list[str]
    """The folders that it holds, the node's data folder first."""
    left_out: list[str]
    """The URLs of the node's stores that it doesn't hold."""


BackupStatusState = Literal["none", "running", "done", "failed"]

ErrorCode = Literal[
    "invalid_argument",
    "unauthenticated",
    "permission_denied",
    "not_found",
    "failed_precondition",
    "resource_exhausted",
    "unavailable",
    "unknown",
]


class Error(TypedDict):
    """Why one item of a batch failed. A whole call fails with a gRPC status of the same name
    instead.
    """

    code: ErrorCode
    """invalid_argument, unauthenticated, permission_denied, not_found, failed_precondition,
    resource_exhausted, unavailable, or unknown. Only after unknown may something have been
    written.
    """
    message: str


class BackupStatus(TypedDict):
    state: BackupStatusState
    directory: NotRequired[str]
    started: NotRequired[str]
    copied_bytes: int
    """About how much has been copied so far."""
    backup: NotRequired[Backup]
    """One of these is set once it has ended."""
    failure: NotRequired[Error]


class Debounce(TypedDict):
    """While a job of the same account, environment, function and debounce key has yet to start,
    a new one takes its place, under its ID, and restarts the period.
    """

    key: str
    """It has nothing to do with the job's own `key`."""
    period_ms: int
    """The job is due this long after the last enqueue."""
    max_wait_ms: NotRequired[int]
    """But no later than this long after the first."""


class NewJob(TypedDict):
    function: str
    """What a worker is to run. Workers ask for jobs by it."""
    account: NotRequired[str]
    """"default" if absent; with a message, its channel's account; in a completion, that job's."""
    environment: NotRequired[str]
    """"default" if absent."""
    key: NotRequired[str]
    """Jobs with the same key form a queue of their own, which can have its own limits."""
    id: NotRequired[str]
    """Unique in the account. It makes the enqueue safe to repeat."""
    payload: NotRequired[Any]
    """Any JSON, of up to 1 MiB."""
    payload_base64: NotRequired[str]
    """Bytes, in place of `payload`."""
    run_at: NotRequired[str]
    """When the job is due. Without it or `delay_ms`, at once."""
    delay_ms: NotRequired[int]
    """How long until the job is due, in place of `run_at`."""
    priority: NotRequired[int]
    """0 to 9, highest first, only among jobs of the same account, environment, function and
    key.
    """
    max_attempts: NotRequired[int]
    """The function's setting if absent."""
    timeout_ms: NotRequired[int]
    """An attempt fails this long after its lease began, however that is extended. By default it
    is the function's.
    """
    expires_at: NotRequired[str]
    """The job dies if it hasn't started by then."""
    debounce: NotRequired[Debounce]
    """Not together with `run_at`, `delay_ms` or `after`."""
    after: NotRequired[list[str]]
    """Up to 1,000 IDs in the same account, which may be anywhere in the same batch. The job is
    blocked until all have completed, and is cancelled if one is. An unknown ID fails the
    item with not_found.
    """


class BulkDeleteMessagesBody(TypedDict):
    ids: NotRequired[list[str]]
    """Up to 1000."""
    jobs: NotRequired[list[NewJob]]
    """As for a send. A request that deletes nothing enqueues none."""
    if_author: NotRequired[str]
    """Fails with permission_denied, and deletes nothing, if another user wrote any of them."""


class BulkDeleteMessagesResponse(TypedDict):
    pass


JobState = Literal["scheduled", "ready", "leased", "dead", "completed", "cancelled", "blocked"]


class CancelJobsBody(TypedDict):
    ids: NotRequired[list[str]]
    """Up to 1,000."""
    state: NotRequired[JobState]
    environment: NotRequired[str]
    function: NotRequired[str]
    key: NotRequired[str]
    all: NotRequired[bool]
    """Every job, also the dead ones. Not together with any of the above."""
    as_of: NotRequired[str]
    """Spares the jobs that were enqueued after this time. With the state `ready` or `dead`, it
    also spares those that became so after it. If absent, five seconds after the request
    began.
    """
    limit: NotRequired[int]
    """At most this many."""
    dry_run: NotRequired[bool]
    """Only counts the jobs. To cancel those and no more, repeat the request with the reply's
    `as_of`, and its `matched` as the limit.
    """


class CancelJobsResponse(TypedDict):
    cancelled: int
    """It leaves out the jobs that were cancelled because they waited for these."""
    matched: NotRequired[int]
    """Only after a dry run."""
    as_of: NotRequired[str]


ChangeType = Literal["sent", "edited", "deleted", "purged", "updated"]


class Reaction(TypedDict):
    emoji: str
    count: int


class Message(TypedDict):
    id: str
    """A Snowflake. It is negative for times before 2015."""
    channel_id: str
    author_id: str
    content: str
    timestamp: str
    """The time in the ID."""
    version: NotRequired[str]
    """Set by an edit. Until then the version is the ID."""
    edited_timestamp: NotRequired[str]
    """Set by an edit that changes the content."""
    reply_to: NotRequired[str]
    metadata: NotRequired[dict[str, Any]]
    """A JSON object."""
    mentions: NotRequired[list[str]]
    """The users that its sender named."""
    reply_count: NotRequired[int]
    """How many messages have this one as their `reply_to`."""
    last_reply_id: NotRequired[str]
    """The newest of those replies."""
    reactions: NotRequired[list[Reaction]]
    """In the order in which the emojis were first used."""
    pinned: NotRequired[bool]


class Change(TypedDict):
    type: ChangeType
    message: NotRequired[Message]
    """Sent, edited or updated: the message as it now is."""
    id: NotRequired[str]
    """Deleted: the message's ID."""
    before: NotRequired[str]
    """Purged: the ID before which everything went."""


class Channel(TypedDict):
    """A list of channels has only their IDs."""

    id: str
    metadata: NotRequired[dict[str, Any]]
    """A JSON object."""
    last_message: NotRequired[Message]


class ChannelMember(TypedDict):
    id: str
    """The user."""
    read_id: NotRequired[str]
    """The read marker: they have read up to and including this ID. Absent if they have read
    nothing.
    """


class ChatRecordReactions(TypedDict):
    id: str
    emoji: str
    users: NotRequired[list[str]]
    """Up to 1000. More take further records."""
    unnamed: NotRequired[int]
    """How many more users reacted, whom the source counts but doesn't name."""


class ChatRecordPin(TypedDict):
    """A channel's pins come in the order in which they were pinned."""

    id: str


class ChatRecordMember(TypedDict):
    id: str
    read_id: NotRequired[str]
    has_read_all: NotRequired[bool]
    """For a source without read markers. Otherwise a member without `read_id` has read nothing."""


class ChatRecordSettings(TypedDict):
    metadata: NotRequired[dict[str, Any] | None]


class ChatRecord(TypedDict):
    """A line of an export that is not a message. It follows its channel's messages. It has
    exactly one of `reaction`, `pin`, `member` and `channel`.
    """

    channel_id: NotRequired[str]
    """In a request it may be left out, and must otherwise be the request's."""
    reaction: NotRequired[ChatRecordReactions]
    pin: NotRequired[ChatRecordPin]
    member: NotRequired[ChatRecordMember]
    channel: NotRequired[ChatRecordSettings]


class CheckMemberResponse(TypedDict):
    is_member: bool


class CompleteJobsRequestItem(TypedDict):
    lease: str
    result: NotRequired[Any]
    """Up to 1 MiB. It can be read for 24 hours."""
    enqueue: NotRequired[list[NewJob]]
    """Up to 100 jobs of the same account, of 4 MiB together. They need the scope `enqueue`, and
    are added in the same commit. If one is refused, the item fails and the lease goes on.
    """


class CompleteJobsBody(TypedDict):
    jobs: NotRequired[list[CompleteJobsRequestItem]]


class CreateShardBody(TypedDict):
    tier: NotRequired[str]
    """"default" if absent."""
    pool: NotRequired[str]
    """"default" if absent."""


class DeleteMessageQuery(TypedDict):
    if_author: NotRequired[str | None]
    """Fails with permission_denied if another user wrote the message."""


class DeleteMessageResponse(TypedDict):
    pass


class DeleteScheduleResponse(TypedDict):
    pass


class EditMessageBody(TypedDict):
    content: NotRequired[str]
    metadata: NotRequired[dict[str, Any] | None]
    """Replaces the whole object. The text `null` clears it."""
    if_version: NotRequired[str]
    """Fails with failed_precondition unless the message is at this version."""
    jobs: NotRequired[list[NewJob]]
    """As for a send. An edit that changes nothing enqueues none."""
    if_author: NotRequired[str]
    """Fails with permission_denied unless this user wrote the message."""


class EnqueueJobsBody(TypedDict):
    jobs: NotRequired[list[NewJob]]
    """Up to 1,000."""


class EnqueueJobsResponseItem(TypedDict):
    id: NotRequired[str]
    duplicate: NotRequired[bool]
    error: NotRequired[Error]
    debounced: NotRequired[bool]
    """Only if true: it took the place of a waiting job, and `id` is that job's."""


class EnqueueJobsResponse(TypedDict):
    jobs: list[EnqueueJobsResponseItem]


class EnvironmentSettings(TypedDict):
    weight: float
    """Its share within the account."""


ErasureState = Literal["running", "scrubbing", "done"]


class ErasureCounts(TypedDict):
    """What an erasure has removed. A step that is repeated after a failure may go uncounted."""

    messages: int
    reactions: int
    memberships: int
    channels: int
    """The channels that those messages were in."""
    jobs: int
    schedules: int
    rewritten_bytes: int
    """The size of the table files that were written to replace those which held the data."""


UnreachedKind = Literal["backup", "engine", "copy"]


class Unreached(TypedDict):
    """A place that may still hold what was erased, and that Levee can't clear. A confined token
    is told only its kind.
    """

    kind: UnreachedKind
    location: str
    """A folder, or a store's URL."""
    detail: str
    """What is left there, and for how long, in a sentence or two."""
    command: NotRequired[str]
    """What an operator runs to remove it, if there is such a command."""
    backups: NotRequired[list[int]]
    """The numbers of the backups in that directory."""


class Erasure(TypedDict):
    id: str
    state: ErasureState
    user: NotRequired[str]
    """Levee doesn't keep an erased user's name. So `user` is only in the reply to a request
    that named them, and `user_sha256` is the SHA-256 of the name, in hex.
    """
    user_sha256: NotRequired[str]
    channel: NotRequired[str]
    account: NotRequired[str]
    started: str
    finished: NotRequired[str]
    counts: ErasureCounts
    unreached: list[Unreached]
    waiting_for: NotRequired[Error]
    """Why its last step failed. An erasure never gives up: the step is tried again."""


EventType = Literal[
    "sent", "edited", "deleted", "purged", "updated", "joined", "left", "read", "signal", "resync"
]


class Event(TypedDict):
    """A Change with its channel, or something that only streams report."""

    type: EventType
    message: NotRequired[Message]
    """As in a Change."""
    id: NotRequired[str]
    before: NotRequired[str]
    channel_id: NotRequired[str]
    """Absent only in a resync."""
    user: NotRequired[str]
    """Joined, left or read."""
    read_id: NotRequired[str]
    """Joined or read: the read marker. It is absent if the user has read nothing."""
    author_id: NotRequired[str]
    """Signal: what its sender gave."""
    payload: NotRequired[Any]


class ExpiringHistory(TypedDict):
    messages: int
    channels: int
    bytes: int
    """Before compression."""


class ExportMessagesQuery(TypedDict):
    cursor: NotRequired[str | None]
    """The last reply's cursor, a message ID or a time."""
    limit: NotRequired[int | None]
    """1 to 10,000, which is the default."""
    author_id: NotRequired[str | None]
    """Only this user's messages. `limit` still bounds those that are looked at, so a reply may
    be empty while it has a cursor.
    """


class ExportMessagesResponse(TypedDict):
    messages: list[Message]
    cursor: NotRequired[str]


class ExtendJobsRequestItem(TypedDict):
    lease: str
    lease_ms: NotRequired[int]
    """From now; 30,000 if absent."""
    progress: NotRequired[Any]
    """As for a failure."""


class ExtendJobsBody(TypedDict):
    jobs: NotRequired[list[ExtendJobsRequestItem]]


class FailJobsRequestItem(TypedDict):
    lease: str
    error: NotRequired[str]
    """The first 4 KiB are kept."""
    retry_in_ms: NotRequired[int]
    """Instead of the function's backoff."""
    permanent: NotRequired[bool]
    """The job dies, whatever attempts it has left."""
    progress: NotRequired[Any]
    """Up to 256 KiB. It replaces the job's progress, which its next attempt gets."""


class FailJobsBody(TypedDict):
    jobs: NotRequired[list[FailJobsRequestItem]]


class Function(TypedDict):
    """The jobs of one function name, in all environments."""

    id: str
    counts: AccountCounts
    oldest_ready_ms: int
    """For how long a job has been ready. 0 if none is."""
    paused: bool
    """For every account. In the list of one account, also if that has paused itself or the
    function.
    """


class RateLimit(TypedDict):
    """A token bucket, charged at lease. It is replaced as a whole."""

    limit: int
    period_ms: int
    burst: int
    """The same as `limit` if absent."""


class FunctionSettings(TypedDict):
    weight: float
    """Its share within the environment."""
    concurrency: NotRequired[int]
    """The most jobs that may be leased at once."""
    key_concurrency: NotRequired[int]
    """The same, for each key."""
    rate_limit: NotRequired[RateLimit]
    key_rate_limit: NotRequired[RateLimit]
    """For each key."""
    max_attempts: int
    backoff: Backoff
    paused: bool
    timeout_ms: NotRequired[int]
    """For each attempt of a job that has none of its own."""


class FunctionDefaults(TypedDict):
    paused: bool
    """For every account."""
    defaults: FunctionSettings
    """For each account and environment by itself, where it has no setting of its own."""
    concurrency: NotRequired[int]
    """For all the accounts of a tier together, which share them fairly."""
    rate_limit: NotRequired[RateLimit]


class RateLimitInput(TypedDict):
    """A token bucket, charged at lease. It is replaced as a whole."""

    limit: int
    period_ms: int
    burst: NotRequired[int]
    """The same as `limit` if absent."""


class FunctionSettingsInput(TypedDict):
    weight: NotRequired[float | None]
    """Its share within the environment."""
    concurrency: NotRequired[int | None]
    """The most jobs that may be leased at once."""
    key_concurrency: NotRequired[int | None]
    """The same, for each key."""
    rate_limit: NotRequired[RateLimitInput | None]
    key_rate_limit: NotRequired[RateLimitInput | None]
    """For each key."""
    max_attempts: NotRequired[int | None]
    backoff: NotRequired[BackoffInput | None]
    paused: NotRequired[bool | None]
    timeout_ms: NotRequired[int | None]
    """For each attempt of a job that has none of its own."""


class GetActivityQuery(TypedDict):
    limit: NotRequired[int | None]
    """How many channels, and how many accounts: 1 to 100 (10)."""
    samples: NotRequired[int | None]
    """How many of the latest one-second samples, up to 300."""
    ring: NotRequired[bool | None]
    """Adds up the figures of all the ring's members that answer. A percentile is then that of
    the slowest member.
    """
    account: NotRequired[str | None]
    """Gives only the rates of this account and its channels, as far as they are among the
    hottest 100. `total` is their sum. Samples, shares and incidents tell of others, and are
    left out.
    """


class HotChannel(TypedDict):
    id: str
    reads: float
    """Pages served."""
    store_reads: float
    """Pages that had to be read from the engine."""
    writes: float
    other_reads: float
    """Single messages, changes and exports."""
    errors: float
    share: float
    """Of all the requests about channels, from 0 to 1."""


class HotAccount(TypedDict):
    id: str
    enqueued: float
    """Per second."""
    leased: float
    completed: float
    failed: float
    workers: float
    """Leases held, on average."""
    mean_wait_ms: NotRequired[float]
    """From when a job was due until it was leased. Absent if none was."""
    max_wait_ms: NotRequired[float]
    worker_share: float
    """Of all worker time, from 0 to 1."""
    weight_share: float
    """Its weight over that of all the hot accounts that hold a worker or want one."""
    account: NotRequired[Account]
    """Absent while the account's database can't be read."""


class Incident(TypedDict):
    """A time in which one channel or account had half of a node's load, at 500 a second or
    more.
    """

    channel: NotRequired[str]
    """One or the other."""
    account: NotRequired[str]
    began_at: str
    last_seen_at: str
    ongoing: bool
    """It was seen in the last 10 seconds."""
    peak_rate: float
    """The most requests, or job events, that one node had for it in a second."""


class GetActivityResponseNode(TypedDict):
    node_id: int
    problem: NotRequired[str]
    """Why its figures are missing."""


class GetActivityResponse(TypedDict):
    node_id: int
    """The node that was asked."""
    window_seconds: float
    """The period that every field but `samples` covers. It is less than 10 just after a start."""
    total: ActivitySample
    channels: list[HotChannel]
    """Hottest first. A rate is never too high, and is exact for whatever stays hot."""
    accounts: list[HotAccount]
    samples: list[ActivitySample]
    """Oldest first."""
    incidents: list[Incident]
    """The latest 20, newest first. A node forgets them when it stops."""
    nodes: list[GetActivityResponseNode]
    """The nodes that the figures should cover, by ID."""


class GetBacklogQuery(TypedDict):
    limit: NotRequired[int | None]
    """How many accounts: 1 to 1,000; 10 if absent."""


class GetBacklogResponseEntry(TypedDict):
    account: Account
    change: int
    """In the number of its ready jobs, over `trend_seconds`."""
    stuck: bool
    """It hasn't shrunk in that time, and either has 1,000 jobs or has had no worker for 10
    seconds.
    """


class GetBacklogResponse(TypedDict):
    counted_at: str
    """A count reads every account, so with many accounts it is some seconds old."""
    trend_seconds: float
    """The time since the earlier count that this one is compared with. It is 0 at the first
    request, and grows to 10 or more while requests keep coming.
    """
    ready: int
    accounts_with_backlog: int
    stuck_accounts: int
    """Among the 10,000 largest backlogs."""
    backlogs: list[GetBacklogResponseEntry]
    """Those that are stuck come first, and then the largest."""


class GetErasureQuery(TypedDict):
    account: NotRequired[str | None]
    """The erasure is found only if it is of this account, of its channel, or of a user within
    it.
    """


class GetFunctionQuery(TypedDict):
    environment: NotRequired[str | None]
    """"default" if absent."""


class GetJobQuery(TypedDict):
    wait_ms: NotRequired[int | None]
    """Up to 300,000. It waits that long for the job to end or die, and then shows it as it is."""


class GetRetentionQuery(TypedDict):
    account: NotRequired[str | None]
    """At most one of these."""
    channel: NotRequired[str | None]
    limit: NotRequired[int | None]
    """For the list: 1 to 1000; 100 if absent."""
    cursor: NotRequired[str | None]


class RetentionRule(TypedDict):
    account: NotRequired[str]
    """One of these."""
    channel: NotRequired[str]
    days: int


class GetRetentionResponse(TypedDict):
    account: NotRequired[str]
    channel: NotRequired[str]
    days: NotRequired[int]
    """Its own rule, if it has one."""
    effective_days: NotRequired[int]
    """The rule in force, which for a channel may be its account's. Absent if messages are kept."""
    rules: NotRequired[list[RetentionRule]]
    """The list: accounts by name, and then channels."""
    cursor: NotRequired[str]


class GetRingQuery(TypedDict):
    channel: NotRequired[str | None]
    """A channel whose owner is wanted."""


class Member(TypedDict):
    node_id: int
    address: str
    """For gRPC."""
    up: bool
    answering: bool
    """Whether this is the node that was asked."""
    problem: NotRequired[str]
    """Why it is not up."""
    holds_queue: bool
    """Whether job operations are served there."""


class GetRingResponse(TypedDict):
    members: list[Member]
    owner: NotRequired[Member]
    """Set if a channel was given."""


class GetScheduleQuery(TypedDict):
    from_: NotRequired[str | None]
    """`next_runs` are the times after this; now if absent."""


class ImportChatBody(TypedDict):
    records: NotRequired[list[ChatRecord]]
    """Up to 1000, whose reactions together name up to 10,000 users."""


class ImportChatResponseEntry(TypedDict):
    error: NotRequired[Error]
    """Absent if it was added, was there already, or was removed here. It is not_found if there
    is no such message.
    """


class ImportChatResponse(TypedDict):
    records: list[ImportChatResponseEntry]


class ReactionInput(TypedDict):
    emoji: NotRequired[str]
    count: NotRequired[int]


class ImportedMessage(TypedDict):
    """A Message in which either the ID or the timestamp may be left out, but not both."""

    id: NotRequired[str]
    channel_id: str
    author_id: str
    content: str
    timestamp: NotRequired[str]
    version: NotRequired[str]
    edited_timestamp: NotRequired[str]
    reply_to: NotRequired[str]
    metadata: NotRequired[dict[str, Any] | None]
    match_by_text: NotRequired[bool]
    """It is already there if the author and the content are, whatever the metadata and
    `reply_to`. Two exports of another service seldom agree on those: reactions come, and
    links expire.
    """
    mentions: NotRequired[list[str]]
    reply_count: NotRequired[int]
    """An exported message has these, and an import ignores them. Replies are counted as they
    arrive, and reactions and pins come through ImportChat.
    """
    last_reply_id: NotRequired[str]
    reactions: NotRequired[list[ReactionInput]]
    pinned: NotRequired[bool]


class ImportMessagesBody(TypedDict):
    messages: NotRequired[list[ImportedMessage]]
    """Up to 100,000."""
    earlier_twins: NotRequired[list[int]]
    """Only where one millisecond of a channel is spread over several requests: for each
    message, how many identical ones the earlier requests held.
    """
    dry_run: NotRequired[bool]
    """Gives the outcomes, and writes nothing."""


ImportMessagesResponseOutcome = Literal["added", "already_there", "deleted"]


class ImportMessagesResponseEntry(TypedDict):
    outcome: NotRequired[ImportMessagesResponseOutcome]
    error: NotRequired[Error]
    id: NotRequired[str]
    """With an outcome: the ID that the message has, or in a dry run would get."""
    completed: NotRequired[bool]
    """It was already there without any text, and has now got this one's. That takes
    `match_by_text`, and a message that was never edited here.
    """


class ImportMessagesResponse(TypedDict):
    messages: list[ImportMessagesResponseEntry]


class JobMessage(TypedDict):
    """The message whose send, edit or deletion a job came with."""

    channel_id: str
    id: NotRequired[str]
    """For a send or an edit."""
    ids: NotRequired[list[str]]
    """For a bulk delete: the messages that it deleted."""


class JobSchedule(TypedDict):
    """The schedule that enqueued a job, and for which of its times."""

    id: str
    time: str


class Job(TypedDict):
    id: str
    account: str
    environment: str
    function: str
    key: NotRequired[str]
    state: JobState
    priority: int
    attempt: int
    """From 1: the attempt that is running, comes next or, once the job has ended, came last."""
    max_attempts: int
    enqueued_at: str
    run_at: str
    last_error: NotRequired[str]
    lease: NotRequired[str]
    """Only in the reply to the worker that holds it."""
    lease_expires_at: NotRequired[str]
    payload: NotRequired[Any]
    payload_base64: NotRequired[str]
    message: NotRequired[JobMessage]
    timeout_ms: NotRequired[int]
    """Its own, or else its function's."""
    expires_at: NotRequired[str]
    after: NotRequired[list[str]]
    """Only while it is blocked: its `after`, and how many of those have yet to complete."""
    blocked_by: NotRequired[int]
    progress: NotRequired[Any]
    """What a worker last reported, until the job ends."""
    result: NotRequired[Any]
    """What it was completed with."""
    schedule: NotRequired[JobSchedule]
    debounced_into: NotRequired[str]
    """It was debounced: the job with this ID has its payload, and runs in its place."""
    debounce_key: NotRequired[str]
    """The key of its `debounce`, for as long as a new job can take its place."""


class JobOptions(TypedDict):
    account: NotRequired[str | None]
    """"default" if absent; with a message, its channel's account; in a completion, that job's."""
    environment: NotRequired[str | None]
    """"default" if absent."""
    key: NotRequired[str | None]
    """Jobs with the same key form a queue of their own, which can have its own limits."""
    id: NotRequired[str | None]
    """Unique in the account. It makes the enqueue safe to repeat."""
    run_at: NotRequired[str | None]
    """When the job is due. Without it or `delay_ms`, at once."""
    delay_ms: NotRequired[int | None]
    """How long until the job is due, in place of `run_at`."""
    priority: NotRequired[int | None]
    """0 to 9, highest first, only among jobs of the same account, environment, function and
    key.
    """
    max_attempts: NotRequired[int | None]
    """The function's setting if absent."""
    timeout_ms: NotRequired[int | None]
    """An attempt fails this long after its lease began, however that is extended. By default it
    is the function's.
    """
    expires_at: NotRequired[str | None]
    """The job dies if it hasn't started by then."""
    debounce: NotRequired[Debounce | None]
    """Not together with `run_at`, `delay_ms` or `after`."""
    after: NotRequired[list[str] | None]
    """Up to 1,000 IDs in the same account, which may be anywhere in the same batch. The job is
    blocked until all have completed, and is cancelled if one is. An unknown ID fails the
    item with not_found.
    """


class JobTemplate(TypedDict):
    """The job that a schedule enqueues. Its fields mean what they do in NewJob."""

    function: str
    account: str
    """It can only be the schedule's."""
    environment: str
    key: NotRequired[str]
    payload: NotRequired[Any]
    """One or the other, of up to 64 KiB."""
    payload_base64: NotRequired[str]
    priority: int
    max_attempts: NotRequired[int]
    timeout_ms: NotRequired[int]


class JobTemplateInput(TypedDict):
    """The job that a schedule enqueues. Its fields mean what they do in NewJob."""

    function: str
    account: NotRequired[str]
    """It can only be the schedule's."""
    environment: NotRequired[str]
    key: NotRequired[str]
    payload: NotRequired[Any]
    """One or the other, of up to 64 KiB."""
    payload_base64: NotRequired[str]
    priority: NotRequired[int]
    max_attempts: NotRequired[int]
    timeout_ms: NotRequired[int]


class LeaseJobsBody(TypedDict):
    functions: NotRequired[list[str]]
    """All, if none is named."""
    pool: NotRequired[str]
    """"default" if absent."""
    max_jobs: NotRequired[int]
    """1 to 1,000; 1 if absent. A reply is cut short at 3 MiB."""
    lease_ms: NotRequired[int]
    """Up to a day; 30,000 if absent."""
    wait_ms: NotRequired[int]
    """How long to wait for a job, up to 300,000."""
    account: NotRequired[str]
    """Only this account's jobs, in whichever pool it is. Without one, those of all accounts."""


class LeaseJobsResponse(TypedDict):
    jobs: list[Job]


ListAccountsRequestHas = Literal["dead"]

ListAccountsRequestOrder = Literal["id", "backlog"]


class ListAccountsQuery(TypedDict):
    has: NotRequired[ListAccountsRequestHas | None]
    limit: NotRequired[int | None]
    """1 to 1,000; 100 if absent."""
    cursor: NotRequired[str | None]
    search: NotRequired[str | None]
    """A part of the ID. The case of ASCII letters doesn't matter."""
    paused: NotRequired[bool | None]
    """Only those that are paused."""
    order: NotRequired[ListAccountsRequestOrder | None]
    account: NotRequired[str | None]
    """Only this one, whether or not it has ever had a job. `has`, `search` and `paused` apply."""


class ListAccountsResponse(TypedDict):
    accounts: list[Account]
    cursor: NotRequired[str]
    """Set while more may follow, also after a page that is short or empty."""


class ListChangesQuery(TypedDict):
    after: NotRequired[str | None]
    """The last reply's cursor, a message ID or a time. Without it the feed starts now."""
    limit: NotRequired[int | None]
    """1 to 1000; 100 if absent."""
    wait_ms: NotRequired[int | None]
    """How long to wait for a change, up to 300,000."""
    updates: NotRequired[bool | None]
    """Also gives the changes of the type `updated`."""


class ListChangesResponse(TypedDict):
    changes: list[Change]
    """Oldest first."""
    cursor: str
    resync: bool
    """Changes after the given cursor may have expired, so the client must load its page again."""


class ListChannelsQuery(TypedDict):
    limit: NotRequired[int | None]
    """1 to 1000; 100 if absent."""
    cursor: NotRequired[str | None]
    account: NotRequired[str | None]
    """Only this account's channels. `acme/general` belongs to `acme`, and a channel without a
    slash to `default`.
    """


class ListChannelsResponse(TypedDict):
    channels: list[Channel]
    cursor: NotRequired[str]


class ListErasuresQuery(TypedDict):
    limit: NotRequired[int | None]
    """1 to 1000; 100 if absent. With a filter, a page may be short or empty while it has a
    cursor.
    """
    cursor: NotRequired[str | None]
    user: NotRequired[str | None]
    """Only the erasures of this user."""
    account: NotRequired[str | None]
    """Only the erasures of this account, of its channels, and of users within it."""


class ListErasuresResponse(TypedDict):
    erasures: list[Erasure]
    cursor: NotRequired[str]


class ListFunctionsQuery(TypedDict):
    account: NotRequired[str | None]
    """Only this account's jobs, and only the functions that have some. Without it, all
    accounts'.
    """
    limit: NotRequired[int | None]
    """1 to 1,000; 100 if absent."""
    cursor: NotRequired[str | None]


class ListFunctionsResponse(TypedDict):
    functions: list[Function]
    cursor: NotRequired[str]
    """Set while more may follow."""


class ListJobsQuery(TypedDict):
    state: NotRequired[JobState | None]
    """Without one, all jobs that have not ended."""
    environment: NotRequired[str | None]
    function: NotRequired[str | None]
    key: NotRequired[str | None]
    limit: NotRequired[int | None]
    """1 to 1,000; 100 if absent."""
    cursor: NotRequired[str | None]


class ListJobsResponse(TypedDict):
    jobs: list[Job]
    cursor: NotRequired[str]
    """Set while more may follow, also after a page that is short or empty."""


class ListMembersQuery(TypedDict):
    limit: NotRequired[int | None]
    """1 to 1000; 100 if absent."""
    cursor: NotRequired[str | None]


class ListMembersResponse(TypedDict):
    members: list[ChannelMember]
    """By name."""
    cursor: NotRequired[str]


class ListMessagesQuery(TypedDict):
    limit: NotRequired[int | None]
    """1 to 100; 50 if absent."""
    before: NotRequired[str | None]
    """A message ID or an RFC 3339 time: gives the messages just older. Not with `after` or
    `around`.
    """
    after: NotRequired[str | None]
    """A message ID or a time: gives the messages just newer."""
    around: NotRequired[str | None]
    """A message ID or a time: gives the messages on both sides."""
    replies: NotRequired[bool | None]
    """False leaves out the messages that have a `reply_to`."""


class ListMessagesResponse(TypedDict):
    messages: list[Message]
    """Newest first."""
    older: NotRequired[str]
    """What to give as `before` to go on. Absent if nothing is older."""
    newer: NotRequired[str]
    """What to give as `after` to go on. Absent if nothing is newer."""


class ListPinsQuery(TypedDict):
    limit: NotRequired[int | None]
    """1 to 1000; 100 if absent."""
    cursor: NotRequired[str | None]


class ListPinsResponse(TypedDict):
    messages: list[Message]
    """Last pinned first."""
    cursor: NotRequired[str]


class ListReactorsQuery(TypedDict):
    limit: NotRequired[int | None]
    """1 to 1000; 100 if absent."""
    cursor: NotRequired[str | None]


class ListReactorsResponse(TypedDict):
    users: list[str]
    """By name."""
    cursor: NotRequired[str]


class ListRepliesQuery(TypedDict):
    limit: NotRequired[int | None]
    before: NotRequired[str | None]
    after: NotRequired[str | None]
    around: NotRequired[str | None]


class ListSchedulesQuery(TypedDict):
    limit: NotRequired[int | None]
    """1 to 1,000; 100 if absent."""
    cursor: NotRequired[str | None]
    from_: NotRequired[str | None]
    """As for one schedule."""


ScheduleMissed = Literal["once", "skip", "all"]

ScheduleOverlap = Literal["skip", "allow"]


class Schedule(TypedDict):
    id: str
    account: str
    cron: NotRequired[str]
    """As in PutScheduleRequest, with the defaults filled in."""
    every_ms: NotRequired[int]
    timezone: str
    job: JobTemplate
    paused: bool
    missed: ScheduleMissed
    overlap: ScheduleOverlap
    next_runs: list[str]
    """Its next five times, even if it is paused."""
    last_run_at: NotRequired[str]
    """The last time for which it enqueued a job, and that job."""
    last_job_id: NotRequired[str]


class ListSchedulesResponse(TypedDict):
    schedules: list[Schedule]
    """By ID."""
    cursor: NotRequired[str]
    """Set while more may follow."""


class Shard(TypedDict):
    id: str
    tier: str
    pool: str
    accounts: int
    """One that is moving counts at both ends."""
    draining: bool
    load: float
    """Jobs enqueued or leased in a second, over the last interval."""
    server: NotRequired[str]
    """The gRPC address of the server that schedules it. Only a shard in a shared database has
    one.
    """


ListShardsResponseMove = TypedDict(
    "ListShardsResponseMove",
    {
        "account": str,
        "from": str,
        "to": str,
    },
)


class ListShardsResponse(TypedDict):
    shards: list[Shard]
    moves: list[ListShardsResponseMove]
    """Those under way, up to the 256 that are worked on at once."""


class ListUserChannelsQuery(TypedDict):
    account: NotRequired[str | None]
    limit: NotRequired[int | None]
    """1 to 1000; 200 if absent."""
    cursor: NotRequired[str | None]


class UserChannel(TypedDict):
    id: str
    last_message: NotRequired[Message]
    read_id: NotRequired[str]
    unread: int
    """Other people's messages after the marker, and those of them that name the user. Each is
    counted up to 100.
    """
    mentions: int


class ListUserChannelsResponse(TypedDict):
    channels: list[UserChannel]
    """The one with the newest last message first."""
    cursor: NotRequired[str]


class ListUserReactionsQuery(TypedDict):
    user: str
    id: NotRequired[list[str] | None]
    """Up to 100 messages. In a URL, repeat the parameter."""


class ListUserReactionsResponseEntry(TypedDict):
    id: str
    """The message's."""
    emoji: str


class ListUserReactionsResponse(TypedDict):
    reactions: list[ListUserReactionsResponseEntry]


class MarkReadBody(TypedDict):
    id: str
    """An ID. It need not be a message's, and one in the future means now."""
    force: NotRequired[bool]
    """Lets the marker move back."""


MigrationStatusPhase = Literal[
    "none",
    "dual_write",
    "copy",
    "copied",
    "verify",
    "verified",
    "switching",
    "cutover",
    "finished",
    "aborted",
]


class Pace(TypedDict):
    """How hard a migration may work. An absent field keeps its value."""

    parallelism: NotRequired[int]
    """Ranges at once, 1 to 256. At first 4."""
    rate: NotRequired[int]
    """Records a second, or 0 for no limit, as at first."""
    max_latency_ms: NotRequired[int]
    """The work backs off while live calls to the store take longer than this. At first 100; 0
    is never.
    """
    sample_percent: NotRequired[int]
    """How many in 100 live reads are compared with the other store, once the copy is done. At
    first 1.
    """


class MigrationStatusStuckRange(TypedDict):
    range: str
    error: str
    mend: str
    """The command to run once the cause has been dealt with."""


class MigrationStatusWork(TypedDict):
    """The running copy or comparison, or the last one since the coordinator started."""

    records: int
    """Messages, delete markers, purges, change records, nonces and side records, such as
    reactions.
    """
    progress: float
    """From 0 to 1."""
    records_per_second: float
    seconds_left: NotRequired[float]
    open_ranges: int
    """Stuck ones included."""
    stuck_ranges: list[MigrationStatusStuckRange]
    """The first 20."""
    halted: bool
    """Whether nothing is left but stuck ranges."""
    backing_off: bool


class MigrationStatusMismatch(TypedDict):
    channel_id: str
    ids: list[str]
    """Up to 20. None where only a purge, a change record or a nonce differs."""


MigrationStatus = TypedDict(
    "MigrationStatus",
    {
        "phase": MigrationStatusPhase,
        "from": NotRequired[str],
        "to": NotRequired[str],
        "serving": str,
        "coordinator": NotRequired[int],
        "pace": NotRequired[Pace],
        "work": NotRequired[MigrationStatusWork],
        "missed_writes": int,
        "mismatches": int,
        "first_mismatches": list[MigrationStatusMismatch],
        "repaired": int,
        "problem": NotRequired[str],
        "drop_statement": NotRequired[str],
    },
)


class MoveAccountBody(TypedDict):
    shard: str


class PaceInput(TypedDict):
    """How hard a migration may work. An absent field keeps its value."""

    parallelism: NotRequired[int]
    """Ranges at once, 1 to 256. At first 4."""
    rate: NotRequired[int]
    """Records a second, or 0 for no limit, as at first."""
    max_latency_ms: NotRequired[int]
    """The work backs off while live calls to the store take longer than this. At first 100; 0
    is never.
    """
    sample_percent: NotRequired[int]
    """How many in 100 live reads are compared with the other store, once the copy is done. At
    first 1.
    """


class Partition(TypedDict):
    channel_id: str
    start: str
    """Of its bucket."""
    rows: int
    """Messages, and the markers of deleted ones."""
    bytes: int
    """Before compression, and without the engine's own overhead."""
    first: str
    """The times of its oldest and newest row."""
    last: str
    suggested_bucket_hours: NotRequired[int]
    """Set if it is too wide: the bucket that would hold `max_bytes` at its mean rate, or one
    hour.
    """


class PartitionSurveySizeClass(TypedDict):
    under_bytes: NotRequired[int]
    """Absent for the last."""
    partitions: int


class PartitionSurvey(TypedDict):
    bucket_hours: int
    store_bucket_hours: NotRequired[int]
    """Absent for an embedded store, which has no partitions: the survey then shows those that a
    move to ScyllaDB or Cassandra would make.
    """
    max_bytes: int
    channels: int
    partitions: int
    rows: int
    bytes: int
    too_wide: int
    sizes: list[PartitionSurveySizeClass]
    largest: list[Partition]
    """Up to 20."""
    cursor: NotRequired[str]


class PinMessageResponse(TypedDict):
    pass


class PurgeMessagesBody(TypedDict):
    before: str
    """An ID, or an RFC 3339 time. Everything older goes; a future one means now."""


class PurgeMessagesResponse(TypedDict):
    before: str
    """The ID before which everything went."""
    timestamp: str
    """The time in that ID."""


class PutScheduleBody(TypedDict):
    cron: NotRequired[str]
    """One or the other. `cron` has five fields, or six with the seconds first. `every_ms` is at
    least 100, and counts from when it was set.
    """
    every_ms: NotRequired[int]
    timezone: NotRequired[str]
    """An IANA name; "UTC" if absent. A time that the clocks skip runs at the moment they
    change, and a time of day that they repeat runs the first time only.
    """
    job: JobTemplateInput
    paused: NotRequired[bool]
    """The times that pass meanwhile don't run, and don't count as missed."""
    missed: NotRequired[ScheduleMissed]
    overlap: NotRequired[ScheduleOverlap]


class RebalanceShardsBody(TypedDict):
    dry_run: NotRequired[bool]


RebalanceShardsResponseMove = TypedDict(
    "RebalanceShardsResponseMove",
    {
        "account": str,
        "from": str,
        "to": str,
        "load": float,
    },
)


class RebalanceShardsResponse(TypedDict):
    moves: list[RebalanceShardsResponseMove]


class RedriveJobsBody(TypedDict):
    ids: NotRequired[list[str]]
    environment: NotRequired[str]
    function: NotRequired[str]
    key: NotRequired[str]
    died_before: NotRequired[str]
    limit: NotRequired[int]
    """At most this many: those that died first, or that come first in `ids`."""
    dry_run: NotRequired[bool]
    """Only counts the jobs. To redrive those and no others, repeat the request with the reply's
    `died_before`, and its `matched` as the limit.
    """


class RedriveJobsResponse(TypedDict):
    redriven: int
    matched: NotRequired[int]
    """Only after a dry run."""
    died_before: NotRequired[str]


class ReleaseJobsRequestItem(TypedDict):
    lease: str
    delay_ms: NotRequired[int]
    """How long until the job is ready again."""
    progress: NotRequired[Any]
    """As for a failure."""


class ReleaseJobsBody(TypedDict):
    jobs: NotRequired[list[ReleaseJobsRequestItem]]


class RemoveMemberResponse(TypedDict):
    pass


class RemoveReactionResponse(TypedDict):
    pass


class ReportResponseItem(TypedDict):
    error: NotRequired[Error]


class ReportResponse(TypedDict):
    jobs: list[ReportResponseItem]


class ResumeMigrationBody(TypedDict):
    pace: NotRequired[PaceInput]


class SearchMessagesQuery(TypedDict):
    q: str
    """Words, which must all match, "phrases", -words and prefix*. Up to 1024 bytes, of which
    nothing is a syntax error.
    """
    channel: NotRequired[list[str] | None]
    """Searches these channels: up to 100."""
    account: NotRequired[str | None]
    """Searches this account's channels. With `user`: only those of which the user is a member."""
    user: NotRequired[str | None]
    """Searches the channels of which this user is a member."""
    author_id: NotRequired[str | None]
    """Only the messages that this user wrote."""
    before: NotRequired[str | None]
    """A message ID or an RFC 3339 time: only older messages."""
    after: NotRequired[str | None]
    """A message ID or an RFC 3339 time: only newer messages."""
    limit: NotRequired[int | None]
    """1 to 100; 25 if absent."""
    cursor: NotRequired[str | None]
    """From the previous reply. Give the other fields as they were."""


class SearchMessagesResponse(TypedDict):
    messages: list[Message]
    """Newest first, as they are now. A page may be short or empty while it has a cursor."""
    cursor: NotRequired[str]
    """Continues the search. Absent at its end."""
    indexing: bool
    """Whether older history may be missing from the answer, because it is still being indexed."""


class SendMessageBody(TypedDict):
    author_id: str
    content: str
    """Up to 128 KiB. It may be empty."""
    nonce: NotRequired[str | None]
    """Makes the send safe to repeat, for at least an hour."""
    reply_to: NotRequired[str | None]
    metadata: NotRequired[dict[str, Any] | None]
    """A JSON object of up to 128 KiB."""
    mentions: NotRequired[list[str] | None]
    """Up to 100 users. One that is named twice counts once."""
    jobs: NotRequired[list[NewJob] | None]
    """Up to 100 jobs, of 4 MiB together, which are enqueued if and only if the message is
    stored. They need the scope `enqueue`, and are in the channel's account unless they name
    another.
    """


class SendMessageRequest(TypedDict):
    channel_id: str
    author_id: str
    content: str
    """Up to 128 KiB. It may be empty."""
    nonce: NotRequired[str]
    """Makes the send safe to repeat, for at least an hour."""
    reply_to: NotRequired[str]
    metadata: NotRequired[dict[str, Any] | None]
    """A JSON object of up to 128 KiB."""
    mentions: NotRequired[list[str]]
    """Up to 100 users. One that is named twice counts once."""
    jobs: NotRequired[list[NewJob]]
    """Up to 100 jobs, of 4 MiB together, which are enqueued if and only if the message is
    stored. They need the scope `enqueue`, and are in the channel's account unless they name
    another.
    """


class SendMessagesBody(TypedDict):
    messages: NotRequired[list[SendMessageRequest]]
    """Up to 1000."""


class SendMessagesResponseEntryError(TypedDict):
    error: Error


SendMessagesResponseEntry = Message | SendMessagesResponseEntryError


class SendMessagesResponse(TypedDict):
    messages: list[SendMessagesResponseEntry]
    abridged: NotRequired[bool]
    """Only over gRPC, where most clients refuse a reply over 4 MiB. This one would have been
    larger, so its messages come without their content, metadata, mentions and reactions.
    They are stored whole.
    """


class SendSignalBody(TypedDict):
    author_id: str
    payload: NotRequired[Any]
    """Any JSON, of up to 16 KiB."""


class SendSignalResponse(TypedDict):
    pass


class SetRetentionBody(TypedDict):
    account: NotRequired[str | None]
    """Exactly one of these. A channel's rule wins over its account's."""
    channel: NotRequired[str | None]
    days: NotRequired[int | None]
    """How long a message is kept from the time in its ID: 1 to 36,500. It is required, unless
    it is cleared.
    """
    dry_run: NotRequired[bool | None]
    """Changes nothing, and counts what the rule would delete now."""
    cursor: NotRequired[str | None]
    """Goes on with a dry run whose reply had a cursor."""


class SetRetentionResponse(TypedDict):
    account: NotRequired[str]
    channel: NotRequired[str]
    days: NotRequired[int]
    would_delete: NotRequired[ExpiringHistory]
    """From a dry run: the totals so far. They are complete unless there is a cursor."""
    cursor: NotRequired[str]


class StartBackupBody(TypedDict):
    directory: str
    """An absolute path on the node's machine: a new or empty folder, or one with earlier
    backups.
    """
    keep: NotRequired[int]
    """Once this one is complete, remove all but the newest so many."""
    verify: NotRequired[bool]
    """Read the backup back, with the files that it shares with earlier ones."""


class StartErasureBody(TypedDict):
    user: NotRequired[str]
    """Their messages, reactions, memberships, read markers and nonces."""
    channel: NotRequired[str]
    """Its messages with all that hangs on them, its members, its metadata and its retention
    rule.
    """
    account: NotRequired[str]
    """Alone: its channels, jobs, schedules and settings. With `user`: only in its channels."""


class StartMigrationBody(TypedDict):
    to: str
    """The new store's URL. It must be empty, or have been left behind by an earlier migration."""
    pace: NotRequired[PaceInput]


class StreamEventsResponse(TypedDict):
    events: list[Event]
    """Each channel's are in order."""
    cursor: str
    """Resumes the stream after these events. Some may then come again."""


class SurveyPartitionsQuery(TypedDict):
    channel: NotRequired[str | None]
    """Without one, every channel."""
    bucket_hours: NotRequired[int | None]
    """A width to try. Without one, the store's own, or for an embedded store 240."""
    max_bytes: NotRequired[int | None]
    """A partition larger than this is too wide (100,000,000)."""
    cursor: NotRequired[str | None]


class UnpinMessageResponse(TypedDict):
    pass


class UpdateAccountBody(TypedDict):
    weight: NotRequired[float | None]
    """Its share of the workers, relative to others."""
    concurrency: NotRequired[int | None]
    """The most jobs that may be leased at once."""
    paused: NotRequired[bool | None]
    """While it is, none of its jobs is leased."""
    tier: NotRequired[str | None]
    """Changing it moves the account."""
    max_backlog: NotRequired[int | None]
    """While this many jobs are scheduled, ready or blocked, an enqueue fails with
    resource_exhausted.
    """


class UpdateChannelBody(TypedDict):
    metadata: dict[str, Any] | None
    """A JSON object of up to 128 KiB, which replaces the whole one. `null` clears it."""


class UpdateEnvironmentBody(TypedDict):
    weight: NotRequired[float | None]
    """Its share within the account."""


class UpdateFunctionBody(TypedDict):
    environment: NotRequired[str]
    """"default" if absent."""
    weight: NotRequired[float | None]
    """Its share within the environment."""
    concurrency: NotRequired[int | None]
    """The most jobs that may be leased at once."""
    key_concurrency: NotRequired[int | None]
    """The same, for each key."""
    rate_limit: NotRequired[RateLimitInput | None]
    key_rate_limit: NotRequired[RateLimitInput | None]
    """For each key."""
    max_attempts: NotRequired[int | None]
    backoff: NotRequired[BackoffInput | None]
    paused: NotRequired[bool | None]
    timeout_ms: NotRequired[int | None]
    """For each attempt of a job that has none of its own."""


class UpdateFunctionDefaultsBody(TypedDict):
    paused: NotRequired[bool | None]
    """For every account."""
    defaults: NotRequired[FunctionSettingsInput | None]
    """For each account and environment by itself, where it has no setting of its own."""
    concurrency: NotRequired[int | None]
    """For all the accounts of a tier together, which share them fairly."""
    rate_limit: NotRequired[RateLimitInput | None]


class UpdateJobBody(TypedDict):
    run_at: NotRequired[str]
    """When the job is due."""
    delay_ms: NotRequired[int]
    """How long until then, from now, in place of `run_at`."""
    priority: NotRequired[int]
    """0 to 9, highest first."""
    payload: NotRequired[Any]
    """Any JSON, of up to 1 MiB."""
    payload_base64: NotRequired[str]
    """Bytes, in place of `payload`."""


class UpdateShardBody(TypedDict):
    pool: NotRequired[str]
    """Its accounts' jobs go to that pool's workers from now on."""
    draining: NotRequired[bool]
    """A draining shard takes no account, and its own move to the others of its tier and pool."""


class VerifyMigrationBody(TypedDict):
    repair: NotRequired[bool]
    """Makes the other store match the one that is being served."""
