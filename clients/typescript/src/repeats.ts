import type * as types from "./api.js";

const MOST_SUBJECTS = 10_000;

/** What an event is about, and what it says of that. A signal is about nothing that is stored. */
function statementOf(event: types.Event): { subject: unknown[]; value?: string } | undefined {
  const { type, message } = event;
  switch (type) {
    case "sent":
    case "deleted":
      return { subject: [type, message?.id ?? event.id] };
    case "edited":
      return { subject: [type, message?.id], value: message?.version };
    case "updated":
      return { subject: [type, message?.id], value: JSON.stringify(message) };
    case "purged":
      return { subject: [type], value: event.before };
    case "read":
      return { subject: [type, event.user], value: event.read_id };
    case "joined":
    case "left":
      return { subject: ["member", event.user], value: type };
    default:
      return undefined;
  }
}

/** Recognises the events that a resumed stream sends again. A cursor can't: many events share one. */
export class Repeats {
  /** The last value of each subject, least recent first. */
  readonly #values = new Map<string, string | undefined>();

  isNew(event: types.Event): boolean {
    if (event.type === "resync") {
      this.#values.clear();
    }

    const statement = statementOf(event);
    if (!statement) {
      return true;
    }

    const key = JSON.stringify([event.channel_id, ...statement.subject]);
    const isRepeat = this.#values.has(key) && this.#values.get(key) === statement.value;
    this.#values.delete(key);
    this.#values.set(key, statement.value);

    if (this.#values.size > MOST_SUBJECTS) {
      this.#values.delete(this.#values.keys().next().value!);
    }
    return !isRepeat;
  }
}
