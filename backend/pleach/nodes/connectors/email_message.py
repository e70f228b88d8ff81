"""An email, in which no value can add a header or hide a recipient."""

import re
from dataclasses import dataclass
from email.headerregistry import Address

from pleach.errors import PleachError
from pleach.graph.escaping import one_line
from pleach.nodes.connectors.call import Call

_ADDRESS = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+(?:\.[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+)*@[A-Za-z0-9.-]+"
_MAILBOX = re.compile(rf'(?P<bare>{_ADDRESS})|"?(?P<name>[^<>"]*?)"? *<(?P<named>{_ADDRESS})>')


@dataclass(frozen=True)
class Email:
    """An email's recipients, subject and text, checked and ready for any service to send."""

    recipients: dict[str, list[Address]]
    """By `to`, `cc` and `bcc`, less the empty ones. Nobody is in it twice."""
    subject: str
    text: str

    @property
    def everyone(self) -> list[str]:
        return [each.addr_spec for some in self.recipients.values() for each in some]


def email_of(call: Call) -> Email:
    recipients, seen = dict[str, list[Address]](), set[str]()
    for field in ("to", "cc", "bcc"):
        for text in call[field] or ():
            found = mailbox(field, text)
            if found.addr_spec.lower() not in seen:
                seen.add(found.addr_spec.lower())
                recipients.setdefault(field, []).append(found)
    return Email(recipients, _header(call["subject"]), call["text"])


def mailbox(field: str, text: str) -> Address:
    match = _MAILBOX.fullmatch(text.strip())
    if not match or not text.strip().isprintable() or "=?" in (match["bare"] or match["named"]):
        hint = "write each as `ann@example.com` or `Ann <ann@example.com>`"
        raise PleachError(f"its `{field}` holds what is no email address", hint, detail=text)
    username, _, domain = (match["bare"] or match["named"]).partition("@")
    return Address(_header(match["name"] or ""), username, domain)


def _header(text: str) -> str:
    """A mail library decodes `=?utf-8?q?=0A?=`, which would bring a line break back."""
    return " ".join(one_line(text).splitlines()).replace("=?", "= ?")
