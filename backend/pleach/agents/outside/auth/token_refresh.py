"""Reads a subscription's token from the user's own file, and renews it there.

A provider may accept a refresh token only once. So a renewal holds a lock that every Pleach process
shares, looks again under it, and saves what it gets before anything uses that. It runs in a thread,
which no cancelled step can stop half way. Nothing in it comes from a step.
"""

import errno
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from pleach.agents.outside.auth.config_files import Document, content_of, parse, table, written
from pleach.agents.outside.auth.credentials import Credential, NotSignedIn, Post, claims_of
from pleach.store.blobs import write_whole

_MARGIN_SECONDS = 60
_SECONDS_TO_RENEW = 60
_SECONDS_BETWEEN_TRIES = 30
_CANNOT_REPLACE = (errno.EBUSY, errno.EACCES, errno.EPERM, errno.EROFS)


@dataclass(frozen=True)
class Fields:
    """What an agent calls the parts of a sign-in."""

    access: str = "access"
    refresh: str = "refresh"
    expires: str = "expires"
    """In milliseconds. Without it, the access token itself says."""
    renewed_at: str = ""
    """Beside the entry, not in it."""


class StoredToken(Credential):
    """The token in one entry of a credential file. The user's own agent may change it meanwhile."""

    def __init__(
        self, file: Path, key: str, entry: Document, fields: Fields, renew: "Renewal | None"
    ) -> None:
        super().__init__(str(entry.get(fields.access)))
        self.file, self.key, self.fields, self._renew = file.resolve(), key, fields, renew
        self._entry = entry
        self._answered_at = float("-inf")
        self._trouble: Exception = NotSignedIn("it has expired")

    def current(self, post: Post, refused: str | None = None) -> str:
        token = self._access()
        if not (self._renew and self._is_stale(token, refused)):
            return token
        with FileLock(self.file.with_name(f".{self.file.name}.pleach-lock")):
            # A step can have requests refused at will, which must not have it renewed each time.
            may_try = time.monotonic() - self._answered_at > _SECONDS_BETWEEN_TRIES
            if self._is_stale(self._access(), refused) and may_try:
                try:
                    self._renew(self, post)
                    self._answered_at = time.monotonic()
                except NotSignedIn as trouble:
                    self._trouble, self._answered_at = trouble, time.monotonic()
                except ConnectionError as trouble:
                    self._trouble = trouble
            token = self._access()
        if self.seconds_left <= 0:
            raise self._trouble
        return token

    @property
    def refresh_token(self) -> str:
        return str(self._entry.get(self.fields.refresh) or "")

    @property
    def seconds_left(self) -> float:
        if isinstance(stated := self._entry.get(self.fields.expires), int | float) and stated:
            return stated / 1000 - time.time()
        claimed = claims_of(str(self._entry.get(self.fields.access))).get("exp")
        return claimed - time.time() if isinstance(claimed, int | float) else float("inf")

    def save(self, used: str, answer: Mapping[str, Any]) -> None:
        """Unless the user has signed out, or in anew, since the refresh token `used` was read."""
        document, fields = parse(self.file.name, content_of(self.file)) or {}, self.fields
        entry = table(document, self.key)
        if entry.get(fields.refresh) != used:
            return
        entry[fields.access] = answer["access_token"]
        entry[fields.refresh] = answer.get("refresh_token") or used
        if "id_token" in entry and answer.get("id_token"):
            entry["id_token"] = answer["id_token"]
        if fields.expires:
            entry[fields.expires] = int((time.time() + answer.get("expires_in", 3600)) * 1000)
        if fields.renewed_at:
            document[fields.renewed_at] = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        _write(self.file, written(self.file.name, document))

    def _is_stale(self, token: str, refused: str | None) -> bool:
        return token == refused or self.seconds_left <= _MARGIN_SECONDS

    def _access(self) -> str:
        content = content_of(self.file)
        # One that is there and makes no sense is being written by the user's own agent.
        if (document := parse(self.file.name, content)) is not None or content is None:
            self._entry = table(document, self.key)
        if not isinstance(token := self._entry.get(self.fields.access), str):
            raise NotSignedIn("you have signed out")
        return token


Renewal = Callable[[StoredToken, Post], None]
"""Puts a new token in the file, or raises `NotSignedIn` or `ConnectionError`."""


@dataclass(frozen=True)
class OAuthClient:
    """Renews a token by the request that the agent would have made itself."""

    token_url: str
    client_id: str
    as_json: bool = False

    def __call__(self, token: StoredToken, post: Post) -> None:
        if not os.access(token.file, os.W_OK):  # The only good refresh token would be lost.
            raise NotSignedIn(f"it has expired, and {token.file} cannot be written")
        used = token.refresh_token
        asked = {"grant_type": "refresh_token", "refresh_token": used, "client_id": self.client_id}
        body = {"json" if self.as_json else "data": asked}
        response = post(self.token_url, timeout=_SECONDS_TO_RENEW, **body)
        status, answer = response.status_code, parse("", response.content) or {}
        if response.is_success and isinstance(answer.get("access_token"), str):
            token.save(used, answer)
        elif status in (400, 401, 403):
            raise NotSignedIn(f"it has expired, and its renewal was refused ({status})")
        else:
            raise ConnectionError(f"{self.token_url} answered {status} with no new token")


@dataclass(frozen=True)
class PiCommand:
    """Has Pi renew a token, on the host. It knows each of its providers, and has its own lock."""

    argv: Sequence[str]
    env: Mapping[str, str]

    def __call__(self, token: StoredToken, post: Post) -> None:
        # It renews only a token that would not last for as long as it is asked to.
        lasting = f"{max(min(token.seconds_left, 1e9), 0) + _MARGIN_SECONDS:.0f}s"
        asked = ["auth", "print-bearer-token", "--provider", token.key, "--min-expiry", lasting]
        try:
            done = subprocess.run(
                [*self.argv, *asked],
                cwd=token.file.anchor,  # No project's settings are there to be found.
                env={**self.env, "PI_OFFLINE": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS_TO_RENEW,
                start_new_session=True,  # Ctrl-C must not come between its renewing and its saving.
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ConnectionError(f"Pi could not renew its token: {error}") from None
        if done.returncode:  # What it has printed may quote a token, so no step is told.
            raise NotSignedIn("it has expired, and Pi could not renew it")


def _write(file: Path, content: bytes) -> None:
    """A file that is mounted by itself, as into a container, can only be written in place."""
    try:
        write_whole(file, content)
    except OSError as error:
        if error.errno not in _CANNOT_REPLACE:
            raise
        file.write_bytes(content)
