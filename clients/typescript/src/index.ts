export { Client } from "./client.js";
export type {
  EnqueueOptions,
  HistoryOptions,
  ResultOptions,
  SearchOptions,
  SubscribeOptions,
} from "./client.js";
export {
  BatchError,
  FailedPreconditionError,
  InvalidArgumentError,
  JobFailedError,
  LeveeError,
  NotFoundError,
  PermissionDeniedError,
  ResourceExhaustedError,
  UnauthenticatedError,
  UnavailableError,
  UnknownOutcomeError,
} from "./errors.js";
export { JobInterrupted, PermanentError, RetryError } from "./job.js";
export type { Handler, Interruption, Job, Steps } from "./job.js";
export type { Subscription } from "./subscription.js";
export type { CallOptions, ClientOptions } from "./transport.js";
export { Worker } from "./worker.js";
export type { WorkerOptions } from "./worker.js";

// `Job` is what a handler gets. The API's own is `types.Job`.
export type * from "./api.js";
export type * as types from "./api.js";
