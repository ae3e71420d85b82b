"""Where a client connects, as whom, and how patient it is."""

import ssl
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit


class Token:
    """A bearer token. One that comes from a function is kept until the server refuses it."""

    def __init__(self, source: str | Callable[[], str] | None) -> None:
        self._fetch = source if callable(source) else None
        self._value = None if callable(source) else source

    def headers(self) -> dict[str, str]:
        if self._fetch and self._value is None:
            self._value = self._fetch()
        return {"Authorization": f"Bearer {self._value.strip()}"} if self._value else {}

    def renew(self) -> bool:
        """Returns false if there is no way to get another."""
        if self._fetch:
            self._value = self._fetch()
        return self._fetch is not None


@dataclass(frozen=True)
class Settings:
    url: str
    token: Token
    timeout_ms: int
    retry_for_ms: int
    tls: ssl.SSLContext | None

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"url must be like http://127.0.0.1:7480, got {self.url!r}")

    def trust(self) -> ssl.SSLContext | bool:
        """For httpx's `verify`. Authorities are slow to load, and plain HTTP needs none."""
        if self.tls is None and urlsplit(self.url).scheme == "http":
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return self.tls or True
