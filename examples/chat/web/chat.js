// What the page knows, kept up to date by one subscription. Nothing here touches the document.

import { NotFoundError } from "levee-client";

/** @import { Event, Message, UserChannel } from "levee-client" */
/** @import { Session } from "./session.js" */

const MAX_REACTION_IDS = 100;
const TYPING_SHOWN_MS = 4000;
const TYPING_SIGNAL_MS = 2000;

/** The open channel. */
export class Room {
  topic = "";
  /** @type {Map<string, Message>} Its pages, pins and threads, as far as they are loaded. */
  messages = new Map();
  /** @type {Map<string, string[]>} The user's own emojis, by message. */
  ownReactions = new Map();
  /** @type {Map<string, {thread?: string, timer: number}>} By user. */
  typists = new Map();
  /** @type {string | undefined} Where the next page starts, if there is one. */
  older;

  /** @param {UserChannel} channel */
  constructor({ id, unread, read_id }) {
    this.id = id;
    this.unreadAfter = unread ? BigInt(read_id ?? 0) : undefined;
  }

  /** A pin may be older than the loaded pages, and would leave a gap. */
  timeline() {
    return this.select((each) => !each.reply_to && BigInt(each.id) >= BigInt(this.older ?? 0));
  }

  /**
   * Oldest first. An ID is too large for a number.
   * @param {(message: Message) => unknown} test
   */
  select(test) {
    const found = [...this.messages.values()].filter(test);
    return found.sort((a, b) => Number(BigInt(a.id) - BigInt(b.id)));
  }
}

export class Chat {
  /** @type {UserChannel[]} */
  sidebar = [];
  /** @type {Room | undefined} */
  room;

  #queue = Promise.resolve();
  #lastSignalAt = 0;

  /**
   * @param {Session} session
   * @param {{change(): void, resync(): void, notification(message: Message): void}} on
   */
  constructor(session, on) {
    this.session = session;
    this.levee = session.levee;
    this.user = session.user;
    this.on = on;
  }

  /**
   * Subscribes before anything is loaded, so that nothing is missed.
   * @param {AbortSignal} signal
   */
  async run(signal) {
    const events = await this.levee.subscribe({ user: this.user, signal });
    await this.#apply({ type: "resync" });
    for await (const event of events) await this.#apply(event);
  }

  /**
   * @param {string} id
   * @param {string} [thread]
   */
  open(id, thread) {
    return this.#inTurn(async () => {
      const channel = this.sidebar.find((each) => each.id === id);
      if (!channel) throw new Error("You aren't in that channel.");

      const room = this.room?.id === id ? this.room : await this.#loadRoom(channel);
      if (thread) await this.#loadThread(room, thread);
      this.room = room;
    });
  }

  /** @param {Room} room */
  loadOlder(room) {
    return this.#inTurn(async () => room.older && this.#loadPage(room));
  }

  /** The `read` event that follows updates the sidebar, in each of the user's windows. */
  async markRead() {
    const channel = this.sidebar.find((each) => each.id === this.room?.id);
    if (!channel?.unread || !channel.last_message) return;

    channel.unread = channel.mentions = 0;
    await this.levee.markRead(channel.id, this.user, { id: channel.last_message.id });
  }

  /** @param {{channel: string, content: string, nonce: string, reply_to?: string}} draft */
  send(draft) {
    this.#lastSignalAt = 0;
    return this.session.callBackEnd("send", draft);
  }

  /** @param {Message} message */
  togglePin({ channel_id, id, pinned }) {
    return this.session.callBackEnd("pin", { channel: channel_id, id, pinned: !pinned });
  }

  /**
   * @param {Message} message
   * @param {string} emoji
   */
  async toggleReaction({ channel_id, id }, emoji) {
    if (this.room?.ownReactions.get(id)?.includes(emoji)) {
      await this.levee.removeReaction(channel_id, id, emoji, this.user);
    } else {
      await this.levee.addReaction(channel_id, id, emoji, this.user);
    }
  }

  /** @param {string} [thread] */
  async signalTyping(thread) {
    if (!this.room || Date.now() - this.#lastSignalAt < TYPING_SIGNAL_MS) return;

    this.#lastSignalAt = Date.now();
    await this.levee.sendSignal(this.room.id, { author_id: this.user, payload: { thread } });
  }

  /**
   * Loads and events take turns, so that a slow page can't overwrite a newer event.
   * @param {() => Promise<unknown>} task
   */
  #inTurn(task) {
    const done = this.#queue.then(task).then(this.on.change);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** @param {Event} event */
  #apply(event) {
    return this.#inTurn(async () => {
      if (this.room && this.room.id === event.channel_id) await this.#update(this.room, event);

      // Levee keeps the unread counts, so the page needn't.
      if (event.type !== "signal" && event.type !== "updated") {
        this.sidebar = (await this.levee.listUserChannels(this.user)).channels;
      }

      if (event.type === "sent" && event.message?.channel_id === this.session.inbox) {
        this.on.notification(event.message);
      }
      if (event.type === "resync" || event.type === "purged") {
        this.room = undefined;
        this.on.resync();
      }
    });
  }

  /**
   * @param {Room} room
   * @param {Event} event
   */
  async #update(room, { type, message, id, author_id, payload }) {
    if (message) await this.#store(room, [message]);
    if (message && type === "sent") this.#stopTyping(room, message.author_id);
    if (id && type === "deleted") room.messages.delete(id);

    if (author_id && type === "signal" && author_id !== this.user) {
      this.#stopTyping(room, author_id);
      const expire = () => this.#inTurn(async () => this.#stopTyping(room, author_id));
      const { thread } = /** @type {{thread?: string}} */ (payload ?? {});
      room.typists.set(author_id, { thread, timer: setTimeout(expire, TYPING_SHOWN_MS) });
    }
  }

  /**
   * @param {Room} room
   * @param {string} user
   */
  #stopTyping(room, user) {
    clearTimeout(room.typists.get(user)?.timer);
    room.typists.delete(user);
  }

  /** @param {UserChannel} channel */
  async #loadRoom(channel) {
    const room = new Room(channel);
    const [{ metadata }, pins] = await Promise.all([
      this.levee.getChannel(room.id),
      this.levee.listPins(room.id),
      this.#loadPage(room),
    ]);
    room.topic = String(metadata?.topic ?? "");
    await this.#store(room, pins.messages);
    return room;
  }

  /** @param {Room} room */
  async #loadPage(room) {
    const page = await this.levee.listMessages(room.id, { replies: false, before: room.older });
    await this.#store(room, page.messages);
    room.older = page.older;
  }

  /**
   * @param {Room} room
   * @param {string} id
   */
  async #loadThread(room, id) {
    // A thread outlives its first message.
    const first = await this.levee.getMessage(room.id, id).catch((error) => {
      if (!(error instanceof NotFoundError)) throw error;
    });

    const messages = first ? [first] : [];
    for await (const reply of this.levee.thread(room.id, id)) messages.push(reply);
    await this.#store(room, messages);
  }

  /**
   * A message is the same for every reader, so the user's own reactions are a second request.
   * @param {Room} room
   * @param {Message[]} messages
   */
  async #store(room, messages) {
    const ids = messages.filter((each) => each.reactions).map((each) => each.id);
    const own = [];
    while (ids.length > 0) {
      const query = { user: this.user, id: ids.splice(0, MAX_REACTION_IDS) };
      own.push(...(await this.levee.listUserReactions(room.id, query)).reactions);
    }

    for (const message of messages) {
      const emojis = own.filter((each) => each.id === message.id).map((each) => each.emoji);
      room.messages.set(message.id, message);
      room.ownReactions.set(message.id, emojis);
    }
  }
}
