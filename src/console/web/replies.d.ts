// The parts of the server's replies that the console reads. proto/levee/v1/ describes each field.

/** The text of some JSON, as it was stored. */
type StoredJson = string;

interface ChannelRates {
  reads: number;
  store_reads: number;
  writes: number;
  other_reads: number;
  errors: number;
}

interface JobRates {
  enqueued: number;
  leased: number;
  completed: number;
  failed: number;
  workers: number;
  mean_wait_ms?: number;
  max_wait_ms?: number;
}

interface Percentiles {
  p50_ms: number;
  p99_ms: number;
}

interface Sample {
  time: string;
  messages: ChannelRates;
  jobs: JobRates;
  errors: number;
  read_latency?: Percentiles;
  write_latency?: Percentiles;
  enqueue_latency?: Percentiles;
  job_wait?: Percentiles;
}

interface HotChannel extends ChannelRates {
  id: string;
  share: number;
}

interface HotAccount extends JobRates {
  id: string;
  worker_share: number;
  weight_share: number;
  account?: Account;
}

interface Activity {
  node_id: number;
  window_seconds: number;
  total: Sample;
  channels: HotChannel[];
  accounts: HotAccount[];
  samples: Sample[];
  incidents: Incident[];
  nodes: { node_id: number; problem?: string }[];
}

interface Incident {
  channel?: string;
  account?: string;
  began_at: string;
  last_seen_at: string;
  peak_rate: number;
}

interface Backlog {
  account: Account;
  change: number;
  stuck: boolean;
}

interface Backlogs {
  counted_at: string;
  trend_seconds: number;
  ready: number;
  accounts_with_backlog: number;
  stuck_accounts: number;
  backlogs: Backlog[];
}

interface Message {
  id: string;
  channel_id: string;
  author_id: string;
  content: string;
  timestamp: string;
  edited_timestamp?: string;
  reply_to?: string;
  metadata?: StoredJson;
  mentions?: string[];
  reply_count?: number;
  reactions?: { emoji: string; count: number }[];
  pinned?: boolean;
}

interface MessagePage {
  messages: Message[];
  older?: string;
  newer?: string;
}

interface Account {
  id: string;
  weight: number;
  concurrency?: number;
  paused?: boolean;
  tier: string;
  shard: string;
  moving_to?: string;
  unknown?: boolean;
  max_backlog?: number;
  counts: Counts;
}

interface Counts {
  scheduled: number;
  ready: number;
  blocked?: number;
  leased: number;
  dead: number;
}

interface QueueFunction {
  id: string;
  counts: Counts;
  oldest_ready_ms: number;
  paused: boolean;
}

/** A function's settings for all accounts together. */
interface SharedSettings {
  paused?: boolean;
  concurrency?: number;
  rate_limit?: { limit: number; period_ms: number; burst?: number };
}

interface Schedule {
  id: string;
  account: string;
  cron?: string;
  every_ms?: number;
  timezone: string;
  job: { function: string };
  paused: boolean;
  next_runs: string[];
  last_run_at?: string;
  last_job_id?: string;
}

interface Job {
  id: string;
  account: string;
  state: string;
  priority: number;
  function: string;
  environment: string;
  key?: string;
  attempt: number;
  max_attempts: number;
  enqueued_at: string;
  run_at: string;
  lease_expires_at?: string;
  last_error?: string;
  payload?: StoredJson;
  payload_base64?: string;
  timeout_ms?: number;
  expires_at?: string;
  after?: string[];
  blocked_by?: number;
  progress?: StoredJson;
  result?: StoredJson;
  schedule?: { id: string };
  debounced_into?: string;
  debounce_key?: string;
  message?: { channel_id: string; id?: string };
}

interface Partition {
  channel_id: string;
  start: string;
  first: string;
  rows: number;
  bytes: number;
  suggested_bucket_hours?: number;
}

interface PartitionSurvey {
  bucket_hours: number;
  store_bucket_hours?: number;
  max_bytes: number;
  channels: number;
  partitions: number;
  rows: number;
  bytes: number;
  too_wide: number;
  sizes: { under_bytes?: number; partitions: number }[];
  largest: Partition[];
  cursor?: string;
}

interface Shard {
  id: string;
  tier: string;
  pool: string;
  accounts: number;
  draining: boolean;
  load: number;
  server?: string;
}

interface Move {
  account: string;
  from: string;
  to: string;
}

interface Member {
  node_id: number;
  address: string;
  up: boolean;
  answering: boolean;
  holds_queue: boolean;
  problem?: string;
}

interface MigrationWork {
  records: number;
  progress: number;
  records_per_second: number;
  seconds_left?: number;
  open_ranges: number;
  stuck_ranges: { range: string; error: string; mend: string }[];
  halted: boolean;
  backing_off: boolean;
}

interface Migration {
  phase: string;
  from?: string;
  to?: string;
  serving: string;
  work?: MigrationWork;
  missed_writes: number;
  mismatches: number;
  repaired: number;
  problem?: string;
}
