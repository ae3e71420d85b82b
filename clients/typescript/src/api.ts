// Generated from /openapi.json by `./x generate`. Don't edit it.

import type { CallOptions, Transport } from "./transport.js";

export type ErrorCode = "invalid_argument" | "unauthenticated" | "permission_denied" | "not_found" | "failed_precondition" | "resource_exhausted" | "unavailable" | "unknown";

/**
 * Why one item of a batch failed. A whole call fails with a gRPC status of the same name
 * instead.
 */
export type Error = {
  /**
   * invalid_argument, unauthenticated, permission_denied, not_found, failed_precondition,
   * resource_exhausted, unavailable, or unknown. Only after unknown may something have been
   * written.
   */
  code: ErrorCode;
  message: string;
};

export type Member = {
  node_id: number;
  /** For gRPC. */
  address: string;
  up: boolean;
  /** Whether this is the node that was asked. */
  answering: boolean;
  /** Why it is not up. */
  problem?: string;
  /** Whether job operations are served there. */
  holds_queue: boolean;
};

export type GetRingResponse = {
  members: Member[];
  /** Set if a channel was given. */
  owner?: Member;
};

export type Reaction = {
  emoji: string;
  count: number;
};

export type Message = {
  /** A Snowflake. It is negative for times before 2015. */
  id: string;
  channel_id: string;
  author_id: string;
  content: string;
  /** The time in the ID. */
  timestamp: string;
  /** Set by an edit. Until then the version is the ID. */
  version?: string;
  /** Set by an edit that changes the content. */
  edited_timestamp?: string;
  reply_to?: string;
  /** A JSON object. */
  metadata?: Record<string, unknown>;
  /** The users that its sender named. */
  mentions?: string[];
  /** How many messages have this one as their `reply_to`. */
  reply_count?: number;
  /** The newest of those replies. */
  last_reply_id?: string;
  /** In the order in which the emojis were first used. */
  reactions?: Reaction[];
  pinned?: boolean;
};

export type SearchMessagesResponse = {
  /** Newest first, as they are now. A page may be short or empty while it has a cursor. */
  messages: Message[];
  /** Continues the search. Absent at its end. */
  cursor?: string;
  /** Whether older history may be missing from the answer, because it is still being indexed. */
  indexing: boolean;
};

export type ListMessagesResponse = {
  /** Newest first. */
  messages: Message[];
  /** What to give as `before` to go on. Absent if nothing is older. */
  older?: string;
  /** What to give as `after` to go on. Absent if nothing is newer. */
  newer?: string;
};

export type DeleteMessageResponse = Record<string, never>;

export type BulkDeleteMessagesResponse = Record<string, never>;

export type PurgeMessagesResponse = {
  /** The ID before which everything went. */
  before: string;
  /** The time in that ID. */
  timestamp: string;
};

/** A list of channels has only their IDs. */
export type Channel = {
  id: string;
  /** A JSON object. */
  metadata?: Record<string, unknown>;
  last_message?: Message;
};

export type ListChannelsResponse = {
  channels: Channel[];
  cursor?: string;
};

export type ExportMessagesResponse = {
  messages: Message[];
  cursor?: string;
};

export type SendMessagesResponseEntry = Message | {
  error: Error;
};

export type SendMessagesResponse = {
  messages: SendMessagesResponseEntry[];
  /**
   * Only over gRPC, where most clients refuse a reply over 4 MiB. This one would have been
   * larger, so its messages come without their content, metadata, mentions and reactions. They
   * are stored whole.
   */
  abridged?: boolean;
};

export type ImportMessagesResponseOutcome = "added" | "already_there" | "deleted";

export type ImportMessagesResponseEntry = {
  outcome?: ImportMessagesResponseOutcome;
  error?: Error;
  /** With an outcome: the ID that the message has, or in a dry run would get. */
  id?: string;
  /**
   * It was already there without any text, and has now got this one's. That takes
   * `match_by_text`, and a message that was never edited here.
   */
  completed?: boolean;
};

export type ImportMessagesResponse = {
  messages: ImportMessagesResponseEntry[];
};

export type AddReactionResponse = Record<string, never>;

export type RemoveReactionResponse = Record<string, never>;

export type ListReactorsResponse = {
  /** By name. */
  users: string[];
  cursor?: string;
};

export type ListUserReactionsResponseEntry = {
  /** The message's. */
  id: string;
  emoji: string;
};

export type ListUserReactionsResponse = {
  reactions: ListUserReactionsResponseEntry[];
};

export type PinMessageResponse = Record<string, never>;

export type UnpinMessageResponse = Record<string, never>;

export type ListPinsResponse = {
  /** Last pinned first. */
  messages: Message[];
  cursor?: string;
};

export type ChannelMember = {
  /** The user. */
  id: string;
  /**
   * The read marker: they have read up to and including this ID. Absent if they have read
   * nothing.
   */
  read_id?: string;
};

export type RemoveMemberResponse = Record<string, never>;

export type CheckMemberResponse = {
  is_member: boolean;
};

export type ListMembersResponse = {
  /** By name. */
  members: ChannelMember[];
  cursor?: string;
};

export type UserChannel = {
  id: string;
  last_message?: Message;
  read_id?: string;
  /**
   * Other people's messages after the marker, and those of them that name the user. Each is
   * counted up to 100.
   */
  unread: number;
  mentions: number;
};

export type ListUserChannelsResponse = {
  /** The one with the newest last message first. */
  channels: UserChannel[];
  cursor?: string;
};

export type ImportChatResponseEntry = {
  /**
   * Absent if it was added, was there already, or was removed here. It is not_found if there is
   * no such message.
   */
  error?: Error;
};

export type ImportChatResponse = {
  records: ImportChatResponseEntry[];
};

export type PartitionSurveySizeClass = {
  /** Absent for the last. */
  under_bytes?: number;
  partitions: number;
};

export type Partition = {
  channel_id: string;
  /** Of its bucket. */
  start: string;
  /** Messages, and the markers of deleted ones. */
  rows: number;
  /** Before compression, and without the engine's own overhead. */
  bytes: number;
  /** The times of its oldest and newest row. */
  first: string;
  last: string;
  /** Set if it is too wide: the bucket that would hold `max_bytes` at its mean rate, or one hour. */
  suggested_bucket_hours?: number;
};

export type PartitionSurvey = {
  bucket_hours: number;
  /**
   * Absent for an embedded store, which has no partitions: the survey then shows those that a
   * move to ScyllaDB or Cassandra would make.
   */
  store_bucket_hours?: number;
  max_bytes: number;
  channels: number;
  partitions: number;
  rows: number;
  bytes: number;
  too_wide: number;
  sizes: PartitionSurveySizeClass[];
  /** Up to 20. */
  largest: Partition[];
  cursor?: string;
};

export type ExpiringHistory = {
  messages: number;
  channels: number;
  /** Before compression. */
  bytes: number;
};

export type SetRetentionResponse = {
  account?: string;
  channel?: string;
  days?: number;
  /** From a dry run: the totals so far. They are complete unless there is a cursor. */
  would_delete?: ExpiringHistory;
  cursor?: string;
};

export type RetentionRule = {
  /** One of these. */
  account?: string;
  channel?: string;
  days: number;
};

export type GetRetentionResponse = {
  account?: string;
  channel?: string;
  /** Its own rule, if it has one. */
  days?: number;
  /** The rule in force, which for a channel may be its account's. Absent if messages are kept. */
  effective_days?: number;
  /** The list: accounts by name, and then channels. */
  rules?: RetentionRule[];
  cursor?: string;
};

export type ErasureState = "running" | "scrubbing" | "done";

/** What an erasure has removed. A step that is repeated after a failure may go uncounted. */
export type ErasureCounts = {
  messages: number;
  reactions: number;
  memberships: number;
  /** The channels that those messages were in. */
  channels: number;
  jobs: number;
  schedules: number;
  /** The size of the table files that were written to replace those which held the data. */
  rewritten_bytes: number;
};

export type UnreachedKind = "backup" | "engine" | "copy";

/**
 * A place that may still hold what was erased, and that Levee can't clear. A confined token is
 * told only its kind.
 */
export type Unreached = {
  kind: UnreachedKind;
  /** A folder, or a store's URL. */
  location: string;
  /** What is left there, and for how long, in a sentence or two. */
  detail: string;
  /** What an operator runs to remove it, if there is such a command. */
  command?: string;
  /** The numbers of the backups in that directory. */
  backups?: number[];
};

export type Erasure = {
  id: string;
  state: ErasureState;
  /**
   * Levee doesn't keep an erased user's name. So `user` is only in the reply to a request that
   * named them, and `user_sha256` is the SHA-256 of the name, in hex.
   */
  user?: string;
  user_sha256?: string;
  channel?: string;
  account?: string;
  started: string;
  finished?: string;
  counts: ErasureCounts;
  unreached: Unreached[];
  /** Why its last step failed. An erasure never gives up: the step is tried again. */
  waiting_for?: Error;
};

export type ListErasuresResponse = {
  erasures: Erasure[];
  cursor?: string;
};

export type EnqueueJobsResponseItem = {
  id?: string;
  duplicate?: boolean;
  error?: Error;
  /** Only if true: it took the place of a waiting job, and `id` is that job's. */
  debounced?: boolean;
};

export type EnqueueJobsResponse = {
  jobs: EnqueueJobsResponseItem[];
};

export type JobState = "scheduled" | "ready" | "leased" | "dead" | "completed" | "cancelled" | "blocked";

/** The message whose send, edit or deletion a job came with. */
export type JobMessage = {
  channel_id: string;
  /** For a send or an edit. */
  id?: string;
  /** For a bulk delete: the messages that it deleted. */
  ids?: string[];
};

/** The schedule that enqueued a job, and for which of its times. */
export type JobSchedule = {
  id: string;
  time: string;
};

export type Job = {
  id: string;
  account: string;
  environment: string;
  function: string;
  key?: string;
  state: JobState;
  priority: number;
  /** From 1: the attempt that is running, comes next or, once the job has ended, came last. */
  attempt: number;
  max_attempts: number;
  enqueued_at: string;
  run_at: string;
  last_error?: string;
  /** Only in the reply to the worker that holds it. */
  lease?: string;
  lease_expires_at?: string;
  payload?: unknown;
  payload_base64?: string;
  message?: JobMessage;
  /** Its own, or else its function's. */
  timeout_ms?: number;
  expires_at?: string;
  /** Only while it is blocked: its `after`, and how many of those have yet to complete. */
  after?: string[];
  blocked_by?: number;
  /** What a worker last reported, until the job ends. */
  progress?: unknown;
  /** What it was completed with. */
  result?: unknown;
  schedule?: JobSchedule;
  /** It was debounced: the job with this ID has its payload, and runs in its place. */
  debounced_into?: string;
  /** The key of its `debounce`, for as long as a new job can take its place. */
  debounce_key?: string;
};

export type LeaseJobsResponse = {
  jobs: Job[];
};

export type ReportResponseItem = {
  error?: Error;
};

export type ReportResponse = {
  jobs: ReportResponseItem[];
};

export type CancelJobsResponse = {
  /** It leaves out the jobs that were cancelled because they waited for these. */
  cancelled: number;
  /** Only after a dry run. */
  matched?: number;
  as_of?: string;
};

export type ListJobsResponse = {
  jobs: Job[];
  /** Set while more may follow, also after a page that is short or empty. */
  cursor?: string;
};

export type RedriveJobsResponse = {
  redriven: number;
  /** Only after a dry run. */
  matched?: number;
  died_before?: string;
};

export type AccountCounts = {
  scheduled: number;
  ready: number;
  leased: number;
  dead: number;
  /** An account leaves it out if it is 0. */
  blocked?: number;
};

export type Account = {
  id: string;
  /** Its share of the workers, relative to others. */
  weight: number;
  /** The most jobs that may be leased at once. */
  concurrency?: number;
  /** While it is, none of its jobs is leased. */
  paused: boolean;
  /** Changing it moves the account. */
  tier: string;
  /**
   * While this many jobs are scheduled, ready or blocked, an enqueue fails with
   * resource_exhausted.
   */
  max_backlog?: number;
  shard: string;
  counts: AccountCounts;
  moving_to?: string;
  /**
   * Set only if the account has never had a job or a setting. The other fields then show what it
   * would begin with.
   */
  unknown?: boolean;
};

export type ListAccountsResponse = {
  accounts: Account[];
  /** Set while more may follow, also after a page that is short or empty. */
  cursor?: string;
};

export type GetBacklogResponseEntry = {
  account: Account;
  /** In the number of its ready jobs, over `trend_seconds`. */
  change: number;
  /**
   * It hasn't shrunk in that time, and either has 1,000 jobs or has had no worker for 10
   * seconds.
   */
  stuck: boolean;
};

export type GetBacklogResponse = {
  /** A count reads every account, so with many accounts it is some seconds old. */
  counted_at: string;
  /**
   * The time since the earlier count that this one is compared with. It is 0 at the first
   * request, and grows to 10 or more while requests keep coming.
   */
  trend_seconds: number;
  ready: number;
  accounts_with_backlog: number;
  /** Among the 10,000 largest backlogs. */
  stuck_accounts: number;
  /** Those that are stuck come first, and then the largest. */
  backlogs: GetBacklogResponseEntry[];
};

export type EnvironmentSettings = {
  /** Its share within the account. */
  weight: number;
};

/** A token bucket, charged at lease. It is replaced as a whole. */
export type RateLimit = {
  limit: number;
  period_ms: number;
  /** The same as `limit` if absent. */
  burst: number;
};

/** It is replaced as a whole. */
export type Backoff = {
  /** The first wait; 1,000 if absent. */
  initial_ms: number;
  /** The longest wait; 3,600,000 if absent. */
  max_ms: number;
  /** Of each wait over the last; 2 if absent. */
  multiplier: number;
  /** The part by which a wait varies; 0.2 if absent. */
  jitter: number;
};

export type FunctionSettings = {
  /** Its share within the environment. */
  weight: number;
  /** The most jobs that may be leased at once. */
  concurrency?: number;
  /** The same, for each key. */
  key_concurrency?: number;
  rate_limit?: RateLimit;
  /** For each key. */
  key_rate_limit?: RateLimit;
  max_attempts: number;
  backoff: Backoff;
  paused: boolean;
  /** For each attempt of a job that has none of its own. */
  timeout_ms?: number;
};

/** The jobs of one function name, in all environments. */
export type Function = {
  id: string;
  counts: AccountCounts;
  /** For how long a job has been ready. 0 if none is. */
  oldest_ready_ms: number;
  /**
   * For every account. In the list of one account, also if that has paused itself or the
   * function.
   */
  paused: boolean;
};

export type ListFunctionsResponse = {
  functions: Function[];
  /** Set while more may follow. */
  cursor?: string;
};

export type FunctionDefaults = {
  /** For every account. */
  paused: boolean;
  /** For each account and environment by itself, where it has no setting of its own. */
  defaults: FunctionSettings;
  /** For all the accounts of a tier together, which share them fairly. */
  concurrency?: number;
  rate_limit?: RateLimit;
};

/** The job that a schedule enqueues. Its fields mean what they do in NewJob. */
export type JobTemplate = {
  function: string;
  /** It can only be the schedule's. */
  account: string;
  environment: string;
  key?: string;
  /** One or the other, of up to 64 KiB. */
  payload?: unknown;
  payload_base64?: string;
  priority: number;
  max_attempts?: number;
  timeout_ms?: number;
};

export type ScheduleMissed = "once" | "skip" | "all";

export type ScheduleOverlap = "skip" | "allow";

export type Schedule = {
  id: string;
  account: string;
  /** As in PutScheduleRequest, with the defaults filled in. */
  cron?: string;
  every_ms?: number;
  timezone: string;
  job: JobTemplate;
  paused: boolean;
  missed: ScheduleMissed;
  overlap: ScheduleOverlap;
  /** Its next five times, even if it is paused. */
  next_runs: string[];
  /** The last time for which it enqueued a job, and that job. */
  last_run_at?: string;
  last_job_id?: string;
};

export type DeleteScheduleResponse = Record<string, never>;

export type ListSchedulesResponse = {
  /** By ID. */
  schedules: Schedule[];
  /** Set while more may follow. */
  cursor?: string;
};

export type Shard = {
  id: string;
  tier: string;
  pool: string;
  /** One that is moving counts at both ends. */
  accounts: number;
  draining: boolean;
  /** Jobs enqueued or leased in a second, over the last interval. */
  load: number;
  /** The gRPC address of the server that schedules it. Only a shard in a shared database has one. */
  server?: string;
};

export type ListShardsResponseMove = {
  account: string;
  from: string;
  to: string;
};

export type ListShardsResponse = {
  shards: Shard[];
  /** Those under way, up to the 256 that are worked on at once. */
  moves: ListShardsResponseMove[];
};

export type RebalanceShardsResponseMove = {
  account: string;
  from: string;
  to: string;
  load: number;
};

export type RebalanceShardsResponse = {
  moves: RebalanceShardsResponseMove[];
};

export type EventType = "sent" | "edited" | "deleted" | "purged" | "updated" | "joined" | "left" | "read" | "signal" | "resync";

/** A Change with its channel, or something that only streams report. */
export type Event = {
  type: EventType;
  /** As in a Change. */
  message?: Message;
  id?: string;
  before?: string;
  /** Absent only in a resync. */
  channel_id?: string;
  /** Joined, left or read. */
  user?: string;
  /** Joined or read: the read marker. It is absent if the user has read nothing. */
  read_id?: string;
  /** Signal: what its sender gave. */
  author_id?: string;
  payload?: unknown;
};

export type StreamEventsResponse = {
  /** Each channel's are in order. */
  events: Event[];
  /** Resumes the stream after these events. Some may then come again. */
  cursor: string;
};

export type SendSignalResponse = Record<string, never>;

export type ChangeType = "sent" | "edited" | "deleted" | "purged" | "updated";

export type Change = {
  type: ChangeType;
  /** Sent, edited or updated: the message as it now is. */
  message?: Message;
  /** Deleted: the message's ID. */
  id?: string;
  /** Purged: the ID before which everything went. */
  before?: string;
};

export type ListChangesResponse = {
  /** Oldest first. */
  changes: Change[];
  cursor: string;
  /** Changes after the given cursor may have expired, so the client must load its page again. */
  resync: boolean;
};

export type MigrationStatusPhase = "none" | "dual_write" | "copy" | "copied" | "verify" | "verified" | "switching" | "cutover" | "finished" | "aborted";

/** How hard a migration may work. An absent field keeps its value. */
export type Pace = {
  /** Ranges at once, 1 to 256. At first 4. */
  parallelism?: number;
  /** Records a second, or 0 for no limit, as at first. */
  rate?: number;
  /**
   * The work backs off while live calls to the store take longer than this. At first 100; 0 is
   * never.
   */
  max_latency_ms?: number;
  /**
   * How many in 100 live reads are compared with the other store, once the copy is done. At
   * first 1.
   */
  sample_percent?: number;
};

export type MigrationStatusStuckRange = {
  range: string;
  error: string;
  /** The command to run once the cause has been dealt with. */
  mend: string;
};

/** The running copy or comparison, or the last one since the coordinator started. */
export type MigrationStatusWork = {
  /**
   * Messages, delete markers, purges, change records, nonces and side records, such as
   * reactions.
   */
  records: number;
  /** From 0 to 1. */
  progress: number;
  records_per_second: number;
  seconds_left?: number;
  /** Stuck ones included. */
  open_ranges: number;
  /** The first 20. */
  stuck_ranges: MigrationStatusStuckRange[];
  /** Whether nothing is left but stuck ranges. */
  halted: boolean;
  backing_off: boolean;
};

export type MigrationStatusMismatch = {
  channel_id: string;
  /** Up to 20. None where only a purge, a change record or a nonce differs. */
  ids: string[];
};

export type MigrationStatus = {
  phase: MigrationStatusPhase;
  from?: string;
  to?: string;
  /** The URL of the store that reads come from. */
  serving: string;
  coordinator?: number;
  pace?: Pace;
  work?: MigrationStatusWork;
  /** Both are counted up to 10,000. Missed writes are repaired automatically. */
  missed_writes: number;
  mismatches: number;
  first_mismatches: MigrationStatusMismatch[];
  repaired: number;
  /** The problem that the migration is waiting on, such as a store that is down. */
  problem?: string;
  /**
   * Once the migration has ended, the CQL that drops the keyspace that it gave up. Run it when
   * no node has that keyspace in `--messages` any more. An embedded store is emptied without
   * asking.
   */
  drop_statement?: string;
};

export type BackupStatusState = "none" | "running" | "done" | "failed";

export type Backup = {
  /** Counts from 1 in its directory. */
  number: number;
  /** It holds every write that was acknowledged before this. */
  taken: string;
  /** What a restore writes, and how much of it the directory didn't have yet. */
  bytes: number;
  new_bytes: number;
  /** The folders that it holds, the node's data folder first. */
  folders: string[];
  /** The URLs of the node's stores that it doesn't hold. */
  left_out: string[];
};

export type BackupStatus = {
  state: BackupStatusState;
  directory?: string;
  started?: string;
  /** About how much has been copied so far. */
  copied_bytes: number;
  /** One of these is set once it has ended. */
  backup?: Backup;
  failure?: Error;
};

/** Each is per second. */
export type ChannelRates = {
  /** Pages served. */
  reads: number;
  /** Pages that had to be read from the engine. */
  store_reads: number;
  writes: number;
  /** Single messages, changes and exports. */
  other_reads: number;
  errors: number;
};

export type JobRates = {
  /** Per second. */
  enqueued: number;
  leased: number;
  completed: number;
  failed: number;
  /** Leases held, on average. */
  workers: number;
  /** From when a job was due until it was leased. Absent if none was. */
  mean_wait_ms?: number;
  max_wait_ms?: number;
};

export type Percentiles = {
  p50_ms: number;
  p99_ms: number;
};

/** About one second of the whole node. A latency is absent if there was no such call. */
export type ActivitySample = {
  time: string;
  messages: ChannelRates;
  jobs: JobRates;
  /** Failed requests of any kind, per second. */
  errors: number;
  read_latency?: Percentiles;
  write_latency?: Percentiles;
  enqueue_latency?: Percentiles;
  job_wait?: Percentiles;
};

export type HotChannel = {
  id: string;
  /** Pages served. */
  reads: number;
  /** Pages that had to be read from the engine. */
  store_reads: number;
  writes: number;
  /** Single messages, changes and exports. */
  other_reads: number;
  errors: number;
  /** Of all the requests about channels, from 0 to 1. */
  share: number;
};

export type HotAccount = {
  id: string;
  /** Per second. */
  enqueued: number;
  leased: number;
  completed: number;
  failed: number;
  /** Leases held, on average. */
  workers: number;
  /** From when a job was due until it was leased. Absent if none was. */
  mean_wait_ms?: number;
  max_wait_ms?: number;
  /** Of all worker time, from 0 to 1. */
  worker_share: number;
  /** Its weight over that of all the hot accounts that hold a worker or want one. */
  weight_share: number;
  /** Absent while the account's database can't be read. */
  account?: Account;
};

/** A time in which one channel or account had half of a node's load, at 500 a second or more. */
export type Incident = {
  /** One or the other. */
  channel?: string;
  account?: string;
  began_at: string;
  last_seen_at: string;
  /** It was seen in the last 10 seconds. */
  ongoing: boolean;
  /** The most requests, or job events, that one node had for it in a second. */
  peak_rate: number;
};

export type GetActivityResponseNode = {
  node_id: number;
  /** Why its figures are missing. */
  problem?: string;
};

export type GetActivityResponse = {
  /** The node that was asked. */
  node_id: number;
  /** The period that every field but `samples` covers. It is less than 10 just after a start. */
  window_seconds: number;
  total: ActivitySample;
  /** Hottest first. A rate is never too high, and is exact for whatever stays hot. */
  channels: HotChannel[];
  accounts: HotAccount[];
  /** Oldest first. */
  samples: ActivitySample[];
  /** The latest 20, newest first. A node forgets them when it stops. */
  incidents: Incident[];
  /** The nodes that the figures should cover, by ID. */
  nodes: GetActivityResponseNode[];
};

/**
 * While a job of the same account, environment, function and debounce key has yet to start, a
 * new one takes its place, under its ID, and restarts the period.
 */
export type Debounce = {
  /** It has nothing to do with the job's own `key`. */
  key: string;
  /** The job is due this long after the last enqueue. */
  period_ms: number;
  /** But no later than this long after the first. */
  max_wait_ms?: number;
};

export type NewJob = {
  /** What a worker is to run. Workers ask for jobs by it. */
  function: string;
  /** "default" if absent; with a message, its channel's account; in a completion, that job's. */
  account?: string;
  /** "default" if absent. */
  environment?: string;
  /** Jobs with the same key form a queue of their own, which can have its own limits. */
  key?: string;
  /** Unique in the account. It makes the enqueue safe to repeat. */
  id?: string;
  /** Any JSON, of up to 1 MiB. */
  payload?: unknown;
  /** Bytes, in place of `payload`. */
  payload_base64?: string;
  /** When the job is due. Without it or `delay_ms`, at once. */
  run_at?: string;
  /** How long until the job is due, in place of `run_at`. */
  delay_ms?: number;
  /** 0 to 9, highest first, only among jobs of the same account, environment, function and key. */
  priority?: number;
  /** The function's setting if absent. */
  max_attempts?: number;
  /**
   * An attempt fails this long after its lease began, however that is extended. By default it is
   * the function's.
   */
  timeout_ms?: number;
  /** The job dies if it hasn't started by then. */
  expires_at?: string;
  /** Not together with `run_at`, `delay_ms` or `after`. */
  debounce?: Debounce;
  /**
   * Up to 1,000 IDs in the same account, which may be anywhere in the same batch. The job is
   * blocked until all have completed, and is cancelled if one is. An unknown ID fails the item
   * with not_found.
   */
  after?: string[];
};

export type SendMessageBody = {
  author_id: string;
  /** Up to 128 KiB. It may be empty. */
  content: string;
  /** Makes the send safe to repeat, for at least an hour. */
  nonce?: string;
  reply_to?: string;
  /** A JSON object of up to 128 KiB. */
  metadata?: Record<string, unknown> | null;
  /** Up to 100 users. One that is named twice counts once. */
  mentions?: string[];
  /**
   * Up to 100 jobs, of 4 MiB together, which are enqueued if and only if the message is stored.
   * They need the scope `enqueue`, and are in the channel's account unless they name another.
   */
  jobs?: NewJob[];
};

export type EditMessageBody = {
  content?: string;
  /** Replaces the whole object. The text `null` clears it. */
  metadata?: Record<string, unknown> | null;
  /** Fails with failed_precondition unless the message is at this version. */
  if_version?: string;
  /** As for a send. An edit that changes nothing enqueues none. */
  jobs?: NewJob[];
  /** Fails with permission_denied unless this user wrote the message. */
  if_author?: string;
};

export type BulkDeleteMessagesBody = {
  /** Up to 1000. */
  ids?: string[];
  /** As for a send. A request that deletes nothing enqueues none. */
  jobs?: NewJob[];
  /** Fails with permission_denied, and deletes nothing, if another user wrote any of them. */
  if_author?: string;
};

export type PurgeMessagesBody = {
  /** An ID, or an RFC 3339 time. Everything older goes; a future one means now. */
  before: string;
};

export type SendMessageRequest = {
  channel_id: string;
  author_id: string;
  /** Up to 128 KiB. It may be empty. */
  content: string;
  /** Makes the send safe to repeat, for at least an hour. */
  nonce?: string;
  reply_to?: string;
  /** A JSON object of up to 128 KiB. */
  metadata?: Record<string, unknown> | null;
  /** Up to 100 users. One that is named twice counts once. */
  mentions?: string[];
  /**
   * Up to 100 jobs, of 4 MiB together, which are enqueued if and only if the message is stored.
   * They need the scope `enqueue`, and are in the channel's account unless they name another.
   */
  jobs?: NewJob[];
};

export type SendMessagesBody = {
  /** Up to 1000. */
  messages?: SendMessageRequest[];
};

export type ReactionInput = {
  emoji?: string;
  count?: number;
};

/** A Message in which either the ID or the timestamp may be left out, but not both. */
export type ImportedMessage = {
  id?: string;
  channel_id: string;
  author_id: string;
  content: string;
  timestamp?: string;
  version?: string;
  edited_timestamp?: string;
  reply_to?: string;
  metadata?: Record<string, unknown> | null;
  /**
   * It is already there if the author and the content are, whatever the metadata and `reply_to`.
   * Two exports of another service seldom agree on those: reactions come, and links expire.
   */
  match_by_text?: boolean;
  mentions?: string[];
  /**
   * An exported message has these, and an import ignores them. Replies are counted as they
   * arrive, and reactions and pins come through ImportChat.
   */
  reply_count?: number;
  last_reply_id?: string;
  reactions?: ReactionInput[];
  pinned?: boolean;
};

export type ImportMessagesBody = {
  /** Up to 100,000. */
  messages?: ImportedMessage[];
  /**
   * Only where one millisecond of a channel is spread over several requests: for each message,
   * how many identical ones the earlier requests held.
   */
  earlier_twins?: number[];
  /** Gives the outcomes, and writes nothing. */
  dry_run?: boolean;
};

export type UpdateChannelBody = {
  /** A JSON object of up to 128 KiB, which replaces the whole one. `null` clears it. */
  metadata: Record<string, unknown> | null;
};

export type MarkReadBody = {
  /** An ID. It need not be a message's, and one in the future means now. */
  id: string;
  /** Lets the marker move back. */
  force?: boolean;
};

export type ChatRecordReactions = {
  id: string;
  emoji: string;
  /** Up to 1000. More take further records. */
  users?: string[];
  /** How many more users reacted, whom the source counts but doesn't name. */
  unnamed?: number;
};

/** A channel's pins come in the order in which they were pinned. */
export type ChatRecordPin = {
  id: string;
};

export type ChatRecordMember = {
  id: string;
  read_id?: string;
  /** For a source without read markers. Otherwise a member without `read_id` has read nothing. */
  has_read_all?: boolean;
};

export type ChatRecordSettings = {
  metadata?: Record<string, unknown> | null;
};

/**
 * A line of an export that is not a message. It follows its channel's messages. It has exactly
 * one of `reaction`, `pin`, `member` and `channel`.
 */
export type ChatRecord = {
  /** In a request it may be left out, and must otherwise be the request's. */
  channel_id?: string;
  reaction?: ChatRecordReactions;
  pin?: ChatRecordPin;
  member?: ChatRecordMember;
  channel?: ChatRecordSettings;
};

export type ImportChatBody = {
  /** Up to 1000, whose reactions together name up to 10,000 users. */
  records?: ChatRecord[];
};

export type SetRetentionBody = {
  /** Exactly one of these. A channel's rule wins over its account's. */
  account?: string | null;
  channel?: string | null;
  /**
   * How long a message is kept from the time in its ID: 1 to 36,500. It is required, unless it
   * is cleared.
   */
  days?: number | null;
  /** Changes nothing, and counts what the rule would delete now. */
  dry_run?: boolean | null;
  /** Goes on with a dry run whose reply had a cursor. */
  cursor?: string | null;
};

export type EnqueueJobsBody = {
  /** Up to 1,000. */
  jobs?: NewJob[];
};

export type LeaseJobsBody = {
  /** All, if none is named. */
  functions?: string[];
  /** "default" if absent. */
  pool?: string;
  /** 1 to 1,000; 1 if absent. A reply is cut short at 3 MiB. */
  max_jobs?: number;
  /** Up to a day; 30,000 if absent. */
  lease_ms?: number;
  /** How long to wait for a job, up to 300,000. */
  wait_ms?: number;
  /** Only this account's jobs, in whichever pool it is. Without one, those of all accounts. */
  account?: string;
};

export type CompleteJobsRequestItem = {
  lease: string;
  /** Up to 1 MiB. It can be read for 24 hours. */
  result?: unknown;
  /**
   * Up to 100 jobs of the same account, of 4 MiB together. They need the scope `enqueue`, and
   * are added in the same commit. If one is refused, the item fails and the lease goes on.
   */
  enqueue?: NewJob[];
};

export type CompleteJobsBody = {
  jobs?: CompleteJobsRequestItem[];
};

export type FailJobsRequestItem = {
  lease: string;
  /** The first 4 KiB are kept. */
  error?: string;
  /** Instead of the function's backoff. */
  retry_in_ms?: number;
  /** The job dies, whatever attempts it has left. */
  permanent?: boolean;
  /** Up to 256 KiB. It replaces the job's progress, which its next attempt gets. */
  progress?: unknown;
};

export type FailJobsBody = {
  jobs?: FailJobsRequestItem[];
};

export type ExtendJobsRequestItem = {
  lease: string;
  /** From now; 30,000 if absent. */
  lease_ms?: number;
  /** As for a failure. */
  progress?: unknown;
};

export type ExtendJobsBody = {
  jobs?: ExtendJobsRequestItem[];
};

export type ReleaseJobsRequestItem = {
  lease: string;
  /** How long until the job is ready again. */
  delay_ms?: number;
  /** As for a failure. */
  progress?: unknown;
};

export type ReleaseJobsBody = {
  jobs?: ReleaseJobsRequestItem[];
};

export type UpdateJobBody = {
  /** When the job is due. */
  run_at?: string;
  /** How long until then, from now, in place of `run_at`. */
  delay_ms?: number;
  /** 0 to 9, highest first. */
  priority?: number;
  /** Any JSON, of up to 1 MiB. */
  payload?: unknown;
  /** Bytes, in place of `payload`. */
  payload_base64?: string;
};

export type CancelJobsBody = {
  /** Up to 1,000. */
  ids?: string[];
  state?: JobState;
  environment?: string;
  function?: string;
  key?: string;
  /** Every job, also the dead ones. Not together with any of the above. */
  all?: boolean;
  /**
   * Spares the jobs that were enqueued after this time. With the state `ready` or `dead`, it
   * also spares those that became so after it. If absent, five seconds after the request began.
   */
  as_of?: string;
  /** At most this many. */
  limit?: number;
  /**
   * Only counts the jobs. To cancel those and no more, repeat the request with the reply's
   * `as_of`, and its `matched` as the limit.
   */
  dry_run?: boolean;
};

export type RedriveJobsBody = {
  ids?: string[];
  environment?: string;
  function?: string;
  key?: string;
  died_before?: string;
  /** At most this many: those that died first, or that come first in `ids`. */
  limit?: number;
  /**
   * Only counts the jobs. To redrive those and no others, repeat the request with the reply's
   * `died_before`, and its `matched` as the limit.
   */
  dry_run?: boolean;
};

export type ListAccountsRequestHas = "dead";

export type ListAccountsRequestOrder = "id" | "backlog";

export type UpdateAccountBody = {
  /** Its share of the workers, relative to others. */
  weight?: number | null;
  /** The most jobs that may be leased at once. */
  concurrency?: number | null;
  /** While it is, none of its jobs is leased. */
  paused?: boolean | null;
  /** Changing it moves the account. */
  tier?: string | null;
  /**
   * While this many jobs are scheduled, ready or blocked, an enqueue fails with
   * resource_exhausted.
   */
  max_backlog?: number | null;
};

export type MoveAccountBody = {
  shard: string;
};

export type UpdateEnvironmentBody = {
  /** Its share within the account. */
  weight?: number | null;
};

/** A token bucket, charged at lease. It is replaced as a whole. */
export type RateLimitInput = {
  limit: number;
  period_ms: number;
  /** The same as `limit` if absent. */
  burst?: number;
};

/** It is replaced as a whole. */
export type BackoffInput = {
  /** The first wait; 1,000 if absent. */
  initial_ms?: number;
  /** The longest wait; 3,600,000 if absent. */
  max_ms?: number;
  /** Of each wait over the last; 2 if absent. */
  multiplier?: number;
  /** The part by which a wait varies; 0.2 if absent. */
  jitter?: number;
};

export type UpdateFunctionBody = {
  /** "default" if absent. */
  environment?: string;
  /** Its share within the environment. */
  weight?: number | null;
  /** The most jobs that may be leased at once. */
  concurrency?: number | null;
  /** The same, for each key. */
  key_concurrency?: number | null;
  rate_limit?: RateLimitInput | null;
  /** For each key. */
  key_rate_limit?: RateLimitInput | null;
  max_attempts?: number | null;
  backoff?: BackoffInput | null;
  paused?: boolean | null;
  /** For each attempt of a job that has none of its own. */
  timeout_ms?: number | null;
};

export type FunctionSettingsInput = {
  /** Its share within the environment. */
  weight?: number | null;
  /** The most jobs that may be leased at once. */
  concurrency?: number | null;
  /** The same, for each key. */
  key_concurrency?: number | null;
  rate_limit?: RateLimitInput | null;
  /** For each key. */
  key_rate_limit?: RateLimitInput | null;
  max_attempts?: number | null;
  backoff?: BackoffInput | null;
  paused?: boolean | null;
  /** For each attempt of a job that has none of its own. */
  timeout_ms?: number | null;
};

export type UpdateFunctionDefaultsBody = {
  /** For every account. */
  paused?: boolean | null;
  /** For each account and environment by itself, where it has no setting of its own. */
  defaults?: FunctionSettingsInput | null;
  /** For all the accounts of a tier together, which share them fairly. */
  concurrency?: number | null;
  rate_limit?: RateLimitInput | null;
};

/** The job that a schedule enqueues. Its fields mean what they do in NewJob. */
export type JobTemplateInput = {
  function: string;
  /** It can only be the schedule's. */
  account?: string;
  environment?: string;
  key?: string;
  /** One or the other, of up to 64 KiB. */
  payload?: unknown;
  payload_base64?: string;
  priority?: number;
  max_attempts?: number;
  timeout_ms?: number;
};

export type PutScheduleBody = {
  /**
   * One or the other. `cron` has five fields, or six with the seconds first. `every_ms` is at
   * least 100, and counts from when it was set.
   */
  cron?: string;
  every_ms?: number;
  /**
   * An IANA name; "UTC" if absent. A time that the clocks skip runs at the moment they change,
   * and a time of day that they repeat runs the first time only.
   */
  timezone?: string;
  job: JobTemplateInput;
  /** The times that pass meanwhile don't run, and don't count as missed. */
  paused?: boolean;
  missed?: ScheduleMissed;
  overlap?: ScheduleOverlap;
};

export type CreateShardBody = {
  /** "default" if absent. */
  tier?: string;
  /** "default" if absent. */
  pool?: string;
};

export type UpdateShardBody = {
  /** Its accounts' jobs go to that pool's workers from now on. */
  pool?: string;
  /** A draining shard takes no account, and its own move to the others of its tier and pool. */
  draining?: boolean;
};

export type RebalanceShardsBody = {
  dry_run?: boolean;
};

export type SendSignalBody = {
  author_id: string;
  /** Any JSON, of up to 16 KiB. */
  payload?: unknown;
};

/** How hard a migration may work. An absent field keeps its value. */
export type PaceInput = {
  /** Ranges at once, 1 to 256. At first 4. */
  parallelism?: number;
  /** Records a second, or 0 for no limit, as at first. */
  rate?: number;
  /**
   * The work backs off while live calls to the store take longer than this. At first 100; 0 is
   * never.
   */
  max_latency_ms?: number;
  /**
   * How many in 100 live reads are compared with the other store, once the copy is done. At
   * first 1.
   */
  sample_percent?: number;
};

export type StartMigrationBody = {
  /** The new store's URL. It must be empty, or have been left behind by an earlier migration. */
  to: string;
  pace?: PaceInput;
};

export type ResumeMigrationBody = {
  pace?: PaceInput;
};

export type VerifyMigrationBody = {
  /** Makes the other store match the one that is being served. */
  repair?: boolean;
};

export type StartBackupBody = {
  /** An absolute path on the node's machine: a new or empty folder, or one with earlier backups. */
  directory: string;
  /** Once this one is complete, remove all but the newest so many. */
  keep?: number;
  /** Read the backup back, with the files that it shares with earlier ones. */
  verify?: boolean;
};

export type StartErasureBody = {
  /** Their messages, reactions, memberships, read markers and nonces. */
  user?: string;
  /** Its messages with all that hangs on them, its members, its metadata and its retention rule. */
  channel?: string;
  /** Alone: its channels, jobs, schedules and settings. With `user`: only in its channels. */
  account?: string;
};

export type GetRingQuery = {
  /** A channel whose owner is wanted. */
  channel?: string;
};

export type SearchMessagesQuery = {
  /**
   * Words, which must all match, "phrases", -words and prefix*. Up to 1024 bytes, of which
   * nothing is a syntax error.
   */
  q: string;
  /** Searches these channels: up to 100. */
  channel?: string[];
  /** Searches this account's channels. With `user`: only those of which the user is a member. */
  account?: string;
  /** Searches the channels of which this user is a member. */
  user?: string;
  /** Only the messages that this user wrote. */
  author_id?: string;
  /** A message ID or an RFC 3339 time: only older messages. */
  before?: string;
  /** A message ID or an RFC 3339 time: only newer messages. */
  after?: string;
  /** 1 to 100; 25 if absent. */
  limit?: number;
  /** From the previous reply. Give the other fields as they were. */
  cursor?: string;
};

export type ListMessagesQuery = {
  /** 1 to 100; 50 if absent. */
  limit?: number;
  /**
   * A message ID or an RFC 3339 time: gives the messages just older. Not with `after` or
   * `around`.
   */
  before?: string;
  /** A message ID or a time: gives the messages just newer. */
  after?: string;
  /** A message ID or a time: gives the messages on both sides. */
  around?: string;
  /** False leaves out the messages that have a `reply_to`. */
  replies?: boolean;
};

export type DeleteMessageQuery = {
  /** Fails with permission_denied if another user wrote the message. */
  if_author?: string;
};

export type ListChannelsQuery = {
  /** 1 to 1000; 100 if absent. */
  limit?: number;
  cursor?: string;
  /**
   * Only this account's channels. `acme/general` belongs to `acme`, and a channel without a
   * slash to `default`.
   */
  account?: string;
};

export type ExportMessagesQuery = {
  /** The last reply's cursor, a message ID or a time. */
  cursor?: string;
  /** 1 to 10,000, which is the default. */
  limit?: number;
  /**
   * Only this user's messages. `limit` still bounds those that are looked at, so a reply may be
   * empty while it has a cursor.
   */
  author_id?: string;
};

export type ListRepliesQuery = {
  limit?: number;
  before?: string;
  after?: string;
  around?: string;
};

export type ListReactorsQuery = {
  /** 1 to 1000; 100 if absent. */
  limit?: number;
  cursor?: string;
};

export type ListUserReactionsQuery = {
  user: string;
  /** Up to 100 messages. In a URL, repeat the parameter. */
  id?: string[];
};

export type ListPinsQuery = {
  /** 1 to 1000; 100 if absent. */
  limit?: number;
  cursor?: string;
};

export type ListMembersQuery = {
  /** 1 to 1000; 100 if absent. */
  limit?: number;
  cursor?: string;
};

export type ListUserChannelsQuery = {
  account?: string;
  /** 1 to 1000; 200 if absent. */
  limit?: number;
  cursor?: string;
};

export type SurveyPartitionsQuery = {
  /** Without one, every channel. */
  channel?: string;
  /** A width to try. Without one, the store's own, or for an embedded store 240. */
  bucket_hours?: number;
  /** A partition larger than this is too wide (100,000,000). */
  max_bytes?: number;
  cursor?: string;
};

export type GetRetentionQuery = {
  /** At most one of these. */
  account?: string;
  channel?: string;
  /** For the list: 1 to 1000; 100 if absent. */
  limit?: number;
  cursor?: string;
};

export type GetErasureQuery = {
  /** The erasure is found only if it is of this account, of its channel, or of a user within it. */
  account?: string;
};

export type ListErasuresQuery = {
  /** 1 to 1000; 100 if absent. With a filter, a page may be short or empty while it has a cursor. */
  limit?: number;
  cursor?: string;
  /** Only the erasures of this user. */
  user?: string;
  /** Only the erasures of this account, of its channels, and of users within it. */
  account?: string;
};

export type GetJobQuery = {
  /** Up to 300,000. It waits that long for the job to end or die, and then shows it as it is. */
  wait_ms?: number;
};

export type ListJobsQuery = {
  /** Without one, all jobs that have not ended. */
  state?: JobState;
  environment?: string;
  function?: string;
  key?: string;
  /** 1 to 1,000; 100 if absent. */
  limit?: number;
  cursor?: string;
};

export type ListAccountsQuery = {
  has?: ListAccountsRequestHas;
  /** 1 to 1,000; 100 if absent. */
  limit?: number;
  cursor?: string;
  /** A part of the ID. The case of ASCII letters doesn't matter. */
  search?: string;
  /** Only those that are paused. */
  paused?: boolean;
  order?: ListAccountsRequestOrder;
  /** Only this one, whether or not it has ever had a job. `has`, `search` and `paused` apply. */
  account?: string;
};

export type GetBacklogQuery = {
  /** How many accounts: 1 to 1,000; 10 if absent. */
  limit?: number;
};

export type GetFunctionQuery = {
  /** "default" if absent. */
  environment?: string;
};

export type ListFunctionsQuery = {
  /** Only this account's jobs, and only the functions that have some. Without it, all accounts'. */
  account?: string;
  /** 1 to 1,000; 100 if absent. */
  limit?: number;
  cursor?: string;
};

export type GetScheduleQuery = {
  /** `next_runs` are the times after this; now if absent. */
  from?: string;
};

export type ListSchedulesQuery = {
  /** 1 to 1,000; 100 if absent. */
  limit?: number;
  cursor?: string;
  /** As for one schedule. */
  from?: string;
};

export type StreamEventsQuery = {
  /** Up to 1000. Give either these or `user`. */
  channel?: string[];
  /** Follows the channels of which this user is a member, as that changes. */
  user?: string;
  /** With `user`: only this account's channels. */
  account?: string;
  /**
   * The last cursor of an earlier stream. Without it the stream starts now. The HTTP header
   * Last-Event-ID takes its place.
   */
  after?: string;
};

export type ListChangesQuery = {
  /** The last reply's cursor, a message ID or a time. Without it the feed starts now. */
  after?: string;
  /** 1 to 1000; 100 if absent. */
  limit?: number;
  /** How long to wait for a change, up to 300,000. */
  wait_ms?: number;
  /** Also gives the changes of the type `updated`. */
  updates?: boolean;
};

export type GetActivityQuery = {
  /** How many channels, and how many accounts: 1 to 100 (10). */
  limit?: number;
  /** How many of the latest one-second samples, up to 300. */
  samples?: number;
  /**
   * Adds up the figures of all the ring's members that answer. A percentile is then that of the
   * slowest member.
   */
  ring?: boolean;
  /**
   * Gives only the rates of this account and its channels, as far as they are among the hottest
   * 100. `total` is their sum. Samples, shares and incidents tell of others, and are left out.
   */
  account?: string;
};

/** A method for each of the API's operations, except the streams. */
export class Operations {
  constructor(protected readonly transport: Transport) {}

  /** The ring as the node that is asked sees it. A node on an embedded store is a ring of one. */
  getRing(
    fields?: GetRingQuery & CallOptions,
  ): Promise<GetRingResponse> {
    return this.transport.call("GetRing", "GET /v1/ring", [], fields);
  }

  /**
   * Makes the node that is asked the holder of the ring's job queue. The previous holder sends
   * its jobs there, at once or when it is next running.
   */
  takeQueue(
    fields?: CallOptions,
  ): Promise<GetRingResponse> {
    return this.transport.call("TakeQueue", "POST /v1/ring/queue", [], fields);
  }

  /**
   * Finds messages by their words, newest first: in some channels, in an account, or in the
   * channels of one user. An account is indexed from its first search.
   */
  searchMessages(
    fields: SearchMessagesQuery & CallOptions,
  ): Promise<SearchMessagesResponse> {
    return this.transport.call("SearchMessages", "GET /v1/search", [], fields);
  }

  /** Adds a message to a channel, which needs no creating. */
  sendMessage(
    channelId: string,
    fields: SendMessageBody & CallOptions,
  ): Promise<Message> {
    return this.transport.call("SendMessage", "POST /v1/channels/{channel_id}/messages", [channelId], fields);
  }

  /** A page of a channel's history: the newest, or the one at a cursor. */
  listMessages(
    channelId: string,
    fields?: ListMessagesQuery & CallOptions,
  ): Promise<ListMessagesResponse> {
    return this.transport.call("ListMessages", "GET /v1/channels/{channel_id}/messages", [channelId], fields);
  }

  /** One message. Fails with not_found if there is none. */
  getMessage(
    channelId: string,
    id: string,
    fields?: CallOptions,
  ): Promise<Message> {
    return this.transport.call("GetMessage", "GET /v1/channels/{channel_id}/messages/{id}", [channelId, id], fields);
  }

  /** Changes a message's content, its metadata or both. One of the two is required. */
  editMessage(
    channelId: string,
    id: string,
    fields?: EditMessageBody & CallOptions,
  ): Promise<Message> {
    return this.transport.call("EditMessage", "PATCH /v1/channels/{channel_id}/messages/{id}", [channelId, id], fields);
  }

  /** Deletes a message. Succeeds also where there is no such message. */
  deleteMessage(
    channelId: string,
    id: string,
    fields?: DeleteMessageQuery & CallOptions,
  ): Promise<DeleteMessageResponse> {
    return this.transport.call("DeleteMessage", "DELETE /v1/channels/{channel_id}/messages/{id}", [channelId, id], fields);
  }

  /** Deletes several messages of a channel. An ID that has no message is not an error. */
  bulkDeleteMessages(
    channelId: string,
    fields?: BulkDeleteMessagesBody & CallOptions,
  ): Promise<BulkDeleteMessagesResponse> {
    return this.transport.call("BulkDeleteMessages", "POST /v1/channels/{channel_id}/messages/bulk-delete", [channelId], fields);
  }

  /** Deletes all of a channel's messages that are older than an ID or a time. */
  purgeMessages(
    channelId: string,
    fields: PurgeMessagesBody & CallOptions,
  ): Promise<PurgeMessagesResponse> {
    return this.transport.call("PurgeMessages", "POST /v1/channels/{channel_id}/purge", [channelId], fields);
  }

  /** A page of the channels' names. */
  listChannels(
    fields?: ListChannelsQuery & CallOptions,
  ): Promise<ListChannelsResponse> {
    return this.transport.call("ListChannels", "GET /v1/channels", [], fields);
  }

  /** A channel, oldest first, in large pages that bypass the caches. */
  exportMessages(
    channelId: string,
    fields?: ExportMessagesQuery & CallOptions,
  ): Promise<ExportMessagesResponse> {
    return this.transport.call("ExportMessages", "GET /v1/channels/{channel_id}/export", [channelId], fields);
  }

  /**
   * Sends a batch of messages, to any channels. Validated as a whole, and then not atomic. Order
   * is kept within each channel.
   */
  sendMessages(
    fields?: SendMessagesBody & CallOptions,
  ): Promise<SendMessagesResponse> {
    return this.transport.call("SendMessages", "POST /v1/messages/batch", [], fields);
  }

  /** Adds messages with their own times or IDs. It replaces no text, and is safe to repeat. */
  importMessages(
    fields?: ImportMessagesBody & CallOptions,
  ): Promise<ImportMessagesResponse> {
    return this.transport.call("ImportMessages", "POST /v1/messages/import", [], fields);
  }

  /** The messages whose `reply_to` is the ID, also if that message has been deleted. */
  listReplies(
    channelId: string,
    id: string,
    fields?: ListRepliesQuery & CallOptions,
  ): Promise<ListMessagesResponse> {
    return this.transport.call("ListReplies", "GET /v1/channels/{channel_id}/messages/{id}/replies", [channelId, id], fields);
  }

  /**
   * Adds a user's reaction to a message. A message takes 50 different emojis. Another fails with
   * failed_precondition.
   */
  addReaction(
    channelId: string,
    id: string,
    emoji: string,
    user: string,
    fields?: CallOptions,
  ): Promise<AddReactionResponse> {
    return this.transport.call("AddReaction", "PUT /v1/channels/{channel_id}/messages/{id}/reactions/{emoji}/{user}", [channelId, id, emoji, user], fields);
  }

  /**
   * Removes a user's reaction from a message. Succeeds also where there is no such reaction or
   * message.
   */
  removeReaction(
    channelId: string,
    id: string,
    emoji: string,
    user: string,
    fields?: CallOptions,
  ): Promise<RemoveReactionResponse> {
    return this.transport.call("RemoveReaction", "DELETE /v1/channels/{channel_id}/messages/{id}/reactions/{emoji}/{user}", [channelId, id, emoji, user], fields);
  }

  /** A page of the users who reacted to a message with an emoji. */
  listReactors(
    channelId: string,
    id: string,
    emoji: string,
    fields?: ListReactorsQuery & CallOptions,
  ): Promise<ListReactorsResponse> {
    return this.transport.call("ListReactors", "GET /v1/channels/{channel_id}/messages/{id}/reactions/{emoji}", [channelId, id, emoji], fields);
  }

  /** One user's reactions to the messages of a page, which is itself the same for every reader. */
  listUserReactions(
    channelId: string,
    fields: ListUserReactionsQuery & CallOptions,
  ): Promise<ListUserReactionsResponse> {
    return this.transport.call("ListUserReactions", "GET /v1/channels/{channel_id}/reactions", [channelId], fields);
  }

  /** Pins a message. A channel takes 1000 pins. Another fails with failed_precondition. */
  pinMessage(
    channelId: string,
    id: string,
    fields?: CallOptions,
  ): Promise<PinMessageResponse> {
    return this.transport.call("PinMessage", "PUT /v1/channels/{channel_id}/pins/{id}", [channelId, id], fields);
  }

  /** Unpins a message. Succeeds also where there is no such pin or message. */
  unpinMessage(
    channelId: string,
    id: string,
    fields?: CallOptions,
  ): Promise<UnpinMessageResponse> {
    return this.transport.call("UnpinMessage", "DELETE /v1/channels/{channel_id}/pins/{id}", [channelId, id], fields);
  }

  /** A page of a channel's pinned messages. */
  listPins(
    channelId: string,
    fields?: ListPinsQuery & CallOptions,
  ): Promise<ListPinsResponse> {
    return this.transport.call("ListPins", "GET /v1/channels/{channel_id}/pins", [channelId], fields);
  }

  /**
   * A channel's metadata and its last message. A channel needs no creating, so one that was
   * never written to has only its ID.
   */
  getChannel(
    channelId: string,
    fields?: CallOptions,
  ): Promise<Channel> {
    return this.transport.call("GetChannel", "GET /v1/channels/{channel_id}", [channelId], fields);
  }

  /** Replaces a channel's metadata. The reply has no `last_message`. */
  updateChannel(
    channelId: string,
    fields: UpdateChannelBody & CallOptions,
  ): Promise<Channel> {
    return this.transport.call("UpdateChannel", "PATCH /v1/channels/{channel_id}", [channelId], fields);
  }

  /**
   * Makes a user a member of a channel. A new member has read all that is there. One who is a
   * member already keeps their marker.
   */
  addMember(
    channelId: string,
    user: string,
    fields?: CallOptions,
  ): Promise<ChannelMember> {
    return this.transport.call("AddMember", "PUT /v1/channels/{channel_id}/members/{user}", [channelId, user], fields);
  }

  /** Removes a user from a channel's members. Succeeds also where there is no such member. */
  removeMember(
    channelId: string,
    user: string,
    fields?: CallOptions,
  ): Promise<RemoveMemberResponse> {
    return this.transport.call("RemoveMember", "DELETE /v1/channels/{channel_id}/members/{user}", [channelId, user], fields);
  }

  /** Whether the user is a member. It is cheap to ask often: the channel's owner remembers. */
  checkMember(
    channelId: string,
    user: string,
    fields?: CallOptions,
  ): Promise<CheckMemberResponse> {
    return this.transport.call("CheckMember", "GET /v1/channels/{channel_id}/members/{user}", [channelId, user], fields);
  }

  /** A page of a channel's members, with their read markers. */
  listMembers(
    channelId: string,
    fields?: ListMembersQuery & CallOptions,
  ): Promise<ListMembersResponse> {
    return this.transport.call("ListMembers", "GET /v1/channels/{channel_id}/members", [channelId], fields);
  }

  /** Moves a member's read marker. Fails with not_found unless the user is a member. */
  markRead(
    channelId: string,
    user: string,
    fields: MarkReadBody & CallOptions,
  ): Promise<ChannelMember> {
    return this.transport.call("MarkRead", "POST /v1/channels/{channel_id}/members/{user}/read", [channelId, user], fields);
  }

  /**
   * The channels that a user is a member of, with their unread counts. A sidebar. It fails with
   * failed_precondition if it would have more than 5000 channels.
   */
  listUserChannels(
    user: string,
    fields?: ListUserChannelsQuery & CallOptions,
  ): Promise<ListUserChannelsResponse> {
    return this.transport.call("ListUserChannels", "GET /v1/users/{user}/channels", [user], fields);
  }

  /**
   * Adds reactions, pins, members and metadata from an export, after its messages. It replaces
   * nothing, brings back nothing that was removed here, and adds nothing to the change feed.
   */
  importChat(
    channelId: string,
    fields?: ImportChatBody & CallOptions,
  ): Promise<ImportChatResponse> {
    return this.transport.call("ImportChat", "POST /v1/channels/{channel_id}/import", [channelId], fields);
  }

  /**
   * Reads a bounded part of the store, and gives all that has been found so far. Call it again
   * with the cursor until there is none.
   */
  surveyPartitions(
    fields?: SurveyPartitionsQuery & CallOptions,
  ): Promise<PartitionSurvey> {
    return this.transport.call("SurveyPartitions", "GET /v1/partitions", [], fields);
  }

  /**
   * Sets or clears the rule of an account or a channel. Once it has returned, no node gives a
   * message that is older than the rule allows. What has expired stays gone under any later
   * rule.
   */
  setRetention(
    fields?: SetRetentionBody & CallOptions,
  ): Promise<SetRetentionResponse> {
    return this.transport.call("SetRetention", "PUT /v1/retention", [], fields);
  }

  /** The rule of an account or a channel. With neither, it lists the rules. */
  getRetention(
    fields?: GetRetentionQuery & CallOptions,
  ): Promise<GetRetentionResponse> {
    return this.transport.call("GetRetention", "GET /v1/retention", [], fields);
  }

  /** An erasure's state, what it has removed so far, and what it can't reach. */
  getErasure(
    id: string,
    fields?: GetErasureQuery & CallOptions,
  ): Promise<Erasure> {
    return this.transport.call("GetErasure", "GET /v1/erasures/{id}", [id], fields);
  }

  /** Lists the erasures, newest first. */
  listErasures(
    fields?: ListErasuresQuery & CallOptions,
  ): Promise<ListErasuresResponse> {
    return this.transport.call("ListErasures", "GET /v1/erasures", [], fields);
  }

  /**
   * Records an erasure, which then runs in the background. It can't be undone or stopped. A
   * repeat is a new erasure, which does no harm.
   */
  startErasure(
    fields?: StartErasureBody & CallOptions,
  ): Promise<Erasure> {
    return this.transport.call("StartErasure", "POST /v1/erasures", [], fields);
  }

  /** Adds jobs to the queue. */
  enqueueJobs(
    fields?: EnqueueJobsBody & CallOptions,
  ): Promise<EnqueueJobsResponse> {
    return this.transport.call("EnqueueJobs", "POST /v1/jobs", [], fields);
  }

  /** Takes ready jobs, which are the caller's until their leases expire. It can wait for one. */
  leaseJobs(
    fields?: LeaseJobsBody & CallOptions,
  ): Promise<LeaseJobsResponse> {
    return this.transport.call("LeaseJobs", "POST /v1/jobs/lease", [], fields);
  }

  /** Reports that leased jobs have succeeded. */
  completeJobs(
    fields?: CompleteJobsBody & CallOptions,
  ): Promise<ReportResponse> {
    return this.transport.call("CompleteJobs", "POST /v1/jobs/complete", [], fields);
  }

  /**
   * Reports that leased jobs have failed. Each is tried again, or dies if it has no attempt
   * left.
   */
  failJobs(
    fields?: FailJobsBody & CallOptions,
  ): Promise<ReportResponse> {
    return this.transport.call("FailJobs", "POST /v1/jobs/fail", [], fields);
  }

  /** Sets a new end for leases. */
  extendJobs(
    fields?: ExtendJobsBody & CallOptions,
  ): Promise<ReportResponse> {
    return this.transport.call("ExtendJobs", "POST /v1/jobs/extend", [], fields);
  }

  /** Gives jobs back without using up an attempt. */
  releaseJobs(
    fields?: ReleaseJobsBody & CallOptions,
  ): Promise<ReportResponse> {
    return this.transport.call("ReleaseJobs", "POST /v1/jobs/release", [], fields);
  }

  /** One job. Fails with not_found if there is none. It can wait for the job to end. */
  getJob(
    account: string,
    id: string,
    fields?: GetJobQuery & CallOptions,
  ): Promise<Job> {
    return this.transport.call("GetJob", "GET /v1/accounts/{account}/jobs/{id}", [account, id], fields);
  }

  /**
   * Changes a job that is scheduled, ready or blocked. Otherwise it fails with
   * failed_precondition.
   */
  updateJob(
    account: string,
    id: string,
    fields?: UpdateJobBody & CallOptions,
  ): Promise<Job> {
    return this.transport.call("UpdateJob", "PATCH /v1/accounts/{account}/jobs/{id}", [account, id], fields);
  }

  /** Cancels a job that is waiting or leased, or removes a dead one. That frees its ID. */
  cancelJob(
    account: string,
    id: string,
    fields?: CallOptions,
  ): Promise<Job> {
    return this.transport.call("CancelJob", "DELETE /v1/accounts/{account}/jobs/{id}", [account, id], fields);
  }

  /** Cancels many jobs, and replies when all are cancelled. After a failure, send it again. */
  cancelJobs(
    account: string,
    fields?: CancelJobsBody & CallOptions,
  ): Promise<CancelJobsResponse> {
    return this.transport.call("CancelJobs", "POST /v1/accounts/{account}/jobs/cancel", [account], fields);
  }

  /** A page of an account's jobs. */
  listJobs(
    account: string,
    fields?: ListJobsQuery & CallOptions,
  ): Promise<ListJobsResponse> {
    return this.transport.call("ListJobs", "GET /v1/accounts/{account}/jobs", [account], fields);
  }

  /** Runs dead jobs again, with fresh attempts. */
  redriveJobs(
    account: string,
    fields?: RedriveJobsBody & CallOptions,
  ): Promise<RedriveJobsResponse> {
    return this.transport.call("RedriveJobs", "POST /v1/accounts/{account}/jobs/redrive", [account], fields);
  }

  /** A page of the accounts, with their settings and their counts of jobs. */
  listAccounts(
    fields?: ListAccountsQuery & CallOptions,
  ): Promise<ListAccountsResponse> {
    return this.transport.call("ListAccounts", "GET /v1/accounts", [], fields);
  }

  /** How many jobs are ready, and whose are not draining. */
  getBacklog(
    fields?: GetBacklogQuery & CallOptions,
  ): Promise<GetBacklogResponse> {
    return this.transport.call("GetBacklog", "GET /v1/backlog", [], fields);
  }

  /** An account's settings, its shard and its counts of jobs. */
  getAccount(
    account: string,
    fields?: CallOptions,
  ): Promise<Account> {
    return this.transport.call("GetAccount", "GET /v1/accounts/{account}", [account], fields);
  }

  /** Changes an account's settings. */
  updateAccount(
    account: string,
    fields?: UpdateAccountBody & CallOptions,
  ): Promise<Account> {
    return this.transport.call("UpdateAccount", "PATCH /v1/accounts/{account}", [account], fields);
  }

  /** Begins a move. The account shows `moving_to` until that ends. */
  moveAccount(
    account: string,
    fields: MoveAccountBody & CallOptions,
  ): Promise<Account> {
    return this.transport.call("MoveAccount", "POST /v1/accounts/{account}/move", [account], fields);
  }

  /** The settings of one of an account's environments. */
  getEnvironment(
    account: string,
    environment: string,
    fields?: CallOptions,
  ): Promise<EnvironmentSettings> {
    return this.transport.call("GetEnvironment", "GET /v1/accounts/{account}/environments/{environment}", [account, environment], fields);
  }

  /** Changes the settings of one of an account's environments. */
  updateEnvironment(
    account: string,
    environment: string,
    fields?: UpdateEnvironmentBody & CallOptions,
  ): Promise<EnvironmentSettings> {
    return this.transport.call("UpdateEnvironment", "PATCH /v1/accounts/{account}/environments/{environment}", [account, environment], fields);
  }

  /** The settings that are in force for a function, in one account and environment. */
  getFunction(
    account: string,
    functionName: string,
    fields?: GetFunctionQuery & CallOptions,
  ): Promise<FunctionSettings> {
    return this.transport.call("GetFunction", "GET /v1/accounts/{account}/functions/{function}", [account, functionName], fields);
  }

  /** Changes a function's settings in one account and environment. */
  updateFunction(
    account: string,
    functionName: string,
    fields?: UpdateFunctionBody & CallOptions,
  ): Promise<FunctionSettings> {
    return this.transport.call("UpdateFunction", "PATCH /v1/accounts/{account}/functions/{function}", [account, functionName], fields);
  }

  /** The functions that have jobs or defaults, by name. */
  listFunctions(
    fields?: ListFunctionsQuery & CallOptions,
  ): Promise<ListFunctionsResponse> {
    return this.transport.call("ListFunctions", "GET /v1/functions", [], fields);
  }

  /** A function's settings for all accounts. */
  getFunctionDefaults(
    functionName: string,
    fields?: CallOptions,
  ): Promise<FunctionDefaults> {
    return this.transport.call("GetFunctionDefaults", "GET /v1/functions/{function}", [functionName], fields);
  }

  /** Changes a function's settings for all accounts. */
  updateFunctionDefaults(
    functionName: string,
    fields?: UpdateFunctionDefaultsBody & CallOptions,
  ): Promise<FunctionDefaults> {
    return this.transport.call("UpdateFunctionDefaults", "PATCH /v1/functions/{function}", [functionName], fields);
  }

  /** Adds a schedule, or replaces it as a whole. If its times are the same, so is its next run. */
  putSchedule(
    account: string,
    id: string,
    fields: PutScheduleBody & CallOptions,
  ): Promise<Schedule> {
    return this.transport.call("PutSchedule", "PUT /v1/accounts/{account}/schedules/{id}", [account, id], fields);
  }

  /** One schedule, with its next times. Fails with not_found if there is none. */
  getSchedule(
    account: string,
    id: string,
    fields?: GetScheduleQuery & CallOptions,
  ): Promise<Schedule> {
    return this.transport.call("GetSchedule", "GET /v1/accounts/{account}/schedules/{id}", [account, id], fields);
  }

  /** Removes a schedule. The jobs that it has enqueued stay. */
  deleteSchedule(
    account: string,
    id: string,
    fields?: CallOptions,
  ): Promise<DeleteScheduleResponse> {
    return this.transport.call("DeleteSchedule", "DELETE /v1/accounts/{account}/schedules/{id}", [account, id], fields);
  }

  /** A page of an account's schedules. */
  listSchedules(
    account: string,
    fields?: ListSchedulesQuery & CallOptions,
  ): Promise<ListSchedulesResponse> {
    return this.transport.call("ListSchedules", "GET /v1/accounts/{account}/schedules", [account], fields);
  }

  /** All shards, and the moves of accounts that are under way. */
  listShards(
    fields?: CallOptions,
  ): Promise<ListShardsResponse> {
    return this.transport.call("ListShards", "GET /v1/shards", [], fields);
  }

  /** Adds an empty shard to a tier and a pool. */
  createShard(
    fields?: CreateShardBody & CallOptions,
  ): Promise<Shard> {
    return this.transport.call("CreateShard", "POST /v1/shards", [], fields);
  }

  /** Changes a shard's pool, or whether it is draining. */
  updateShard(
    shard: string,
    fields?: UpdateShardBody & CallOptions,
  ): Promise<Shard> {
    return this.transport.call("UpdateShard", "PATCH /v1/shards/{shard}", [shard], fields);
  }

  /** Begins the moves that would even out the load which was last measured. */
  rebalanceShards(
    fields?: RebalanceShardsBody & CallOptions,
  ): Promise<RebalanceShardsResponse> {
    return this.transport.call("RebalanceShards", "POST /v1/shards/rebalance", [], fields);
  }

  /**
   * Sends a signal, such as "is typing", to the streams that follow the channel now. It is not
   * stored.
   */
  sendSignal(
    channelId: string,
    fields: SendSignalBody & CallOptions,
  ): Promise<SendSignalResponse> {
    return this.transport.call("SendSignal", "POST /v1/channels/{channel_id}/signals", [channelId], fields);
  }

  /** A channel's sends, edits, deletes and purges after a cursor. It can wait for the next. */
  listChanges(
    channelId: string,
    fields?: ListChangesQuery & CallOptions,
  ): Promise<ListChangesResponse> {
    return this.transport.call("ListChanges", "GET /v1/channels/{channel_id}/changes", [channelId], fields);
  }

  /** The phase and the progress of the latest migration. */
  getMigration(
    fields?: CallOptions,
  ): Promise<MigrationStatus> {
    return this.transport.call("GetMigration", "GET /v1/migration", [], fields);
  }

  /**
   * Begins to move message history to another store. Returns once the migration has begun. The
   * node that takes it coordinates.
   */
  startMigration(
    fields: StartMigrationBody & CallOptions,
  ): Promise<MigrationStatus> {
    return this.transport.call("StartMigration", "POST /v1/migration/start", [], fields);
  }

  /** Changes the pace, and tries stuck ranges again. Takes over from a coordinator that is down. */
  resumeMigration(
    fields?: ResumeMigrationBody & CallOptions,
  ): Promise<MigrationStatus> {
    return this.transport.call("ResumeMigration", "POST /v1/migration/resume", [], fields);
  }

  /** Compares the two stores. Returns once the comparison has begun. */
  verifyMigration(
    fields?: VerifyMigrationBody & CallOptions,
  ): Promise<MigrationStatus> {
    return this.transport.call("VerifyMigration", "POST /v1/migration/verify", [], fields);
  }

  /** Serves from the new store, and goes on writing the old one. */
  cutOverMigration(
    fields?: CallOptions,
  ): Promise<MigrationStatus> {
    return this.transport.call("CutOverMigration", "POST /v1/migration/cutover", [], fields);
  }

  /** Undoes a cutover, and goes on writing the new store. */
  rollBackMigration(
    fields?: CallOptions,
  ): Promise<MigrationStatus> {
    return this.transport.call("RollBackMigration", "POST /v1/migration/rollback", [], fields);
  }

  /** After a cutover: gives up the old store for good, and empties it if it is embedded. */
  finishMigration(
    fields?: CallOptions,
  ): Promise<MigrationStatus> {
    return this.transport.call("FinishMigration", "POST /v1/migration/finish", [], fields);
  }

  /**
   * Before a cutover, or after a rollback: gives up the new store, and empties it if it is
   * embedded.
   */
  abortMigration(
    fields?: CallOptions,
  ): Promise<MigrationStatus> {
    return this.transport.call("AbortMigration", "POST /v1/migration/abort", [], fields);
  }

  /** Begins a backup of the node that is asked, which runs one at a time. */
  startBackup(
    fields: StartBackupBody & CallOptions,
  ): Promise<BackupStatus> {
    return this.transport.call("StartBackup", "POST /v1/backup", [], fields);
  }

  /** How the latest backup since the node's start is going, or how it ended. */
  getBackup(
    fields?: CallOptions,
  ): Promise<BackupStatus> {
    return this.transport.call("GetBackup", "GET /v1/backup", [], fields);
  }

  /**
   * The hottest channels and accounts of the node that is asked, or of its ring, over the last
   * 10 seconds.
   */
  getActivity(
    fields?: GetActivityQuery & CallOptions,
  ): Promise<GetActivityResponse> {
    return this.transport.call("GetActivity", "GET /v1/activity", [], fields);
  }
}
