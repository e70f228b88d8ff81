"""How an owner and a worker know each other: by a token that both have, and neither sends."""

import hmac
import ssl
import tempfile
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from pleach import __version__
from pleach.errors import InputError

TOKEN = "PLEACH_WORKER_TOKEN"
SECRETS = (TOKEN, "TEMPORAL_API_KEY")
_SHORTEST = 32
"""Whoever can read Temporal's history can try guesses against a signature."""


class Ticket(msgspec.Struct, frozen=True):
    """One offer of a step. It is all that Temporal sees, and says nothing about the step."""

    id: str
    address: str
    certificate: str

    def trust(self) -> ssl.SSLContext:
        """A TLS context that trusts that certificate alone, whatever name is in it."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.load_verify_locations(cadata=self.certificate)
        return context


class Token:
    """The secret that owners and workers share, which names their queue and signs tickets."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.secret = env.get(TOKEN, "").strip()
        if len(self.secret) < _SHORTEST:
            fault = f"has fewer than {_SHORTEST} characters" if self.secret else "is not set"
            hint = f"make one with `openssl rand -hex 32`, and `pleach secret set {TOKEN}`"
            raise InputError(f"{TOKEN} {fault}", f"{hint} on every machine")

    @property
    def queue(self) -> str:
        """A worker with another token or version would only take steps in order to refuse them."""
        return f"pleach-{__version__}-{self._signature('queue', '')[:16]}"

    def sign(self, ticket: Ticket) -> str:
        text = msgspec.json.encode(ticket).decode()
        return f"{self._signature('ticket', text)} {text}"

    def verified(self, signed: str) -> Ticket | None:
        signature, _, text = signed.partition(" ")
        genuine = hmac.compare_digest(signature.encode(), self._signature("ticket", text).encode())
        return msgspec.json.decode(text, type=Ticket) if genuine else None

    def claim(self, ticket: Ticket) -> str:
        """What a worker shows to the ticket's owner. It cannot be made from the ticket alone."""
        return self._signature("claim", ticket.id)

    def _signature(self, purpose: str, text: str) -> str:
        key = self.secret.encode(errors="surrogateescape")
        return hmac.digest(key, f"{purpose} {text}".encode(), "sha256").hex()


def new_identity() -> tuple[ssl.SSLContext, str]:
    """A server's side of TLS, and its certificate. The key ends with the process."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=pleach")
    span = now - timedelta(days=365), now + timedelta(days=365)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *span)
    certificate = builder.sign(key, SHA256()).public_bytes(Encoding.PEM)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    with tempfile.TemporaryDirectory() as folder:  # `ssl` reads a key only from a file.
        Path(folder, "pem").write_bytes(private + certificate)
        context.load_cert_chain(Path(folder, "pem"))
    return context, certificate.decode()
