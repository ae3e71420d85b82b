"""A few messages, so that a new chat isn't empty."""

from levee import Client

from .team import CHANNELS, GENERAL, MENTION, RANDOM, RELEASES


def seed(levee: Client) -> None:
    if "metadata" in levee.get_channel(GENERAL):
        return

    def say(channel: str, user: str, text: str, reply_to: str | None = None) -> str:
        mentions = MENTION.findall(text)
        return levee.send(
            channel, author_id=user, content=text, nonce=text, reply_to=reply_to, mentions=mentions
        )["id"]

    for channel in CHANNELS:
        for user in ["ann", "bob", "cat"]:
            levee.add_member(channel, user)

    tip = say(GENERAL, "cat", "Point at a message, or tap it, to react, reply or pin it.")
    say(GENERAL, "cat", "Mention someone with @ and their handle, and it lands in their inbox.")
    levee.pin_message(GENERAL, tip)

    lunch = say(GENERAL, "bob", "Lunch at noon? I'm thinking pizza.")
    say(GENERAL, "cat", "Only if it's the place with the wood oven.", lunch)
    say(GENERAL, "bob", "Is there another?", lunch)
    for emoji, user in [("🍕", "bob"), ("🍕", "cat"), ("👀", "cat")]:
        levee.add_reaction(GENERAL, lunch, emoji, user)

    release = say(RELEASES, "bob", "`v2.4` is on staging. @ann, could you try the new sign-up?")
    levee.add_reaction(RELEASES, release, "🎉", "cat")
    say(RANDOM, "cat", "The office plant has a new leaf. That makes three. 🌱")

    levee.update_channel(RANDOM, metadata={"topic": "Anything but work"})
    levee.update_channel(RELEASES, metadata={"topic": "What ships, and when"})
    levee.update_channel(GENERAL, metadata={"topic": "News and questions for the whole team"})
