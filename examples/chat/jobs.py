"""The chat's background work. A job may run twice, so each of its sends has a fixed nonce."""

from contextlib import suppress

from levee import Client, Job, NotFoundError, Worker
from levee.types import Message, UserChannel

from .team import ACCOUNT, BOT, CHANNELS, GENERAL, inbox_of, title_of

TYPING_MS = 2000
QUOTED_LETTERS = 100


class Jobs:
    def __init__(self, levee: Client) -> None:
        self.levee = levee

    def worker(self) -> Worker:
        functions = [self.notify, self.welcome, self.start_digests, self.digest]
        return Worker(self.levee, {each.__name__: each for each in functions}, drain_ms=2000)

    def notify(self, job: Job) -> None:
        """A message's job. It tells those whom the message mentions or answers."""
        assert job.message
        channel = job.message["channel_id"]
        message = self.find(channel, job.message["id"])
        if not message:
            return

        reasons = {}
        if "reply_to" in message and (parent := self.find(channel, message["reply_to"])):
            reasons[parent["author_id"]] = "replied to you"
        for user in message.get("mentions", []):
            reasons[user] = "mentioned you"
        reasons.pop(message["author_id"], None)

        for user, reason in reasons.items():
            if self.levee.check_member(channel, user)["is_member"]:
                text = f"{message['author_id']} {reason} in {title_of(channel)}: {quote(message)}"
                link = {"channel": channel, "thread": message.get("reply_to", message["id"])}
                self.tell(job, user, text, link)

    def welcome(self, job: Job) -> None:
        """Durable steps: the job holds no worker while it sleeps, and survives a restart."""
        job.step.run("type", lambda: self.levee.send_signal(GENERAL, author_id=BOT, payload={}))
        job.step.sleep("think", TYPING_MS)
        self.levee.send(
            GENERAL,
            author_id=BOT,
            content=f"Welcome, @{job.payload}! Open a second window to chat as someone else.",
            nonce=job.id,
            mentions=[job.payload],
            jobs=[{"function": "notify"}],
        )

    def start_digests(self, job: Job) -> None:
        """The schedule's job. Each member's digest is a job of its own, and is retried alone."""
        page = self.levee.list_members(GENERAL)
        while True:
            for member in page["members"]:
                user = member["id"]
                self.levee.enqueue("digest", user, account=ACCOUNT, key=user, id=f"{job.id}-{user}")
            if "cursor" not in page:
                return
            page = self.levee.list_members(GENERAL, cursor=page["cursor"])

    def digest(self, job: Job) -> None:
        """Tells a user what they haven't read, unless their last digest has covered all of it."""
        user = job.payload
        sidebar = self.levee.list_user_channels(user, account=ACCOUNT)["channels"]
        unread = [each for each in sidebar if each["id"] in CHANNELS and each["unread"]]
        newest = max((int(each["last_message"]["id"]) for each in unread), default=0)

        settings = self.levee.get_channel(inbox_of(user)).get("metadata", {})
        if newest > int(settings.get("digested", 0)):
            self.tell(job, user, "\n".join(["Your digest", *map(summarize, unread)]))
            self.levee.update_channel(inbox_of(user), metadata={"digested": str(newest)})

    def tell(self, job: Job, user: str, text: str, link: dict[str, str] | None = None) -> None:
        """A real application would send a push message or an email here."""
        # The text is a step, because a send that repeats a nonce must also repeat its content.
        text = job.step.run(f"write to {user}", lambda: text)
        self.levee.send(inbox_of(user), author_id=BOT, content=text, metadata=link, nonce=job.id)

    def find(self, channel: str, id: str) -> Message | None:
        """A message may be deleted before its job runs."""
        with suppress(NotFoundError):
            return self.levee.get_message(channel, id)
        return None


def schedule_digests(levee: Client, cron: str) -> None:
    """A digest's key is its user, so no user's digests run side by side and say the same."""
    levee.update_function_defaults("digest", defaults={"key_concurrency": 1})
    levee.put_schedule(ACCOUNT, "digest", cron=cron, job={"function": "start_digests"})


def quote(message: Message) -> str:
    text = " ".join(message["content"].split())
    return f"“{text[:QUOTED_LETTERS]}…”" if len(text) > QUOTED_LETTERS else f"“{text}”"


def summarize(channel: UserChannel) -> str:
    last = channel["last_message"]
    count = f"{channel['unread']} unread"
    return f"{title_of(channel['id'])}: {count}, last from {last['author_id']}: {quote(last)}"
