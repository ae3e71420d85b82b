"""What the page asks of the back end. It does everything else at Levee, with the user's token."""

import time

import jwt
from levee import Client, InvalidArgumentError, PermissionDeniedError, UnauthenticatedError
from levee.types import Message

from .team import ACCOUNT, BOT, CHANNELS, HANDLE, MENTION, inbox_of

TOKEN_SECONDS = 15 * 60


def sign(key: str, **claims: str) -> str:
    return jwt.encode({"exp": int(time.time()) + TOKEN_SECONDS, **claims}, key, "HS256")


class App:
    def __init__(self, levee_url: str, key: str) -> None:
        self.levee_url = levee_url
        self.key = key
        self.levee = Client(
            levee_url, token=lambda: sign(key, scope="read write enqueue", account=ACCOUNT)
        )

    def sign_in(self, user: str) -> dict[str, str]:
        """Anyone may be anyone here. This is where a real application checks who is asking."""
        if not HANDLE.fullmatch(user):
            raise InvalidArgumentError("A handle is a to z, then up to 19 of a to z, 0 to 9 and _.")
        if user == BOT:
            raise InvalidArgumentError("That handle is the bot's.")

        if not self.is_member(inbox_of(user), user):
            self.join(user)

        # With `sub`, Levee holds the token to this user's channels, messages and reactions.
        token = sign(self.key, scope="read write", account=ACCOUNT, sub=user)
        return {"url": self.levee_url, "token": token, "inbox": inbox_of(user)}

    def join(self, user: str) -> None:
        """The inbox comes last, so the next sign-in repeats a join that was interrupted."""
        for channel in CHANNELS:
            self.levee.add_member(channel, user)
        self.levee.enqueue("welcome", user, account=ACCOUNT, id=f"welcome-{user}")
        self.levee.add_member(inbox_of(user), user)

    def send(
        self, token: str, channel: str, content: str, nonce: str, reply_to: str | None = None
    ) -> Message:
        """A user's token can't enqueue, so a send comes here to get its job."""
        author = self.authorize(token, channel)

        # The message and its job are one write: whatever crashes, there are both or neither.
        # The nonce is the page's, so that the page can repeat its request too.
        return self.levee.send(
            channel,
            author_id=author,
            content=content,
            nonce=nonce,
            reply_to=reply_to,
            mentions=sorted(set(MENTION.findall(content))),
            jobs=[{"function": "notify"}],
        )

    def pin(self, token: str, channel: str, id: str, pinned: bool) -> None:
        """Levee leaves it to the application who may pin. Here, every member may."""
        self.authorize(token, channel)
        if pinned:
            self.levee.pin_message(channel, id)
        else:
            self.levee.unpin_message(channel, id)

    def authorize(self, token: str, channel: str) -> str:
        """Gives the token's user, who must be a member of the channel."""
        try:
            user: str = jwt.decode(token, self.key, ["HS256"], {"require": ["sub"]})["sub"]
        except jwt.InvalidTokenError as error:
            raise UnauthenticatedError(f"The token is invalid: {error}") from error

        if not self.is_member(channel, user):
            raise PermissionDeniedError(f"{user} isn't a member of {channel}.")
        return user

    def is_member(self, channel: str, user: str) -> bool:
        return self.levee.check_member(channel, user)["is_member"]
