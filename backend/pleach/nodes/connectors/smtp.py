"""An email through an SMTP server."""

import asyncio
import smtplib
import socket
import ssl
from contextlib import suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid

from pleach.engine.events import Problem
from pleach.errors import PleachError
from pleach.graph.escaping import encodable
from pleach.nodes.connectors.call import Call, Output
from pleach.nodes.connectors.email_message import Email, email_of, mailbox
from pleach.nodes.support.http import DEFAULT_SECONDS
from pleach_sandbox.network_rules import is_loopback

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_LATER = "give the node a `retry`, or resume the run later"


async def run(call: Call) -> Output:
    context, email, security = call.context, email_of(call), call["security"]
    host, port = call["host"].strip(), call["port"] or _PORTS[security]
    login = (call["username"], call["password"]) if call["username"] else None
    if login and security == "none" and not is_loopback(host):
        raise PleachError("the password would be sent unencrypted", "set `security` to `starttls`")
    sender = mailbox("from", call["from"]).addr_spec
    message = _message(call, email)
    seconds = (context.node and context.node.timeout) or DEFAULT_SECONDS
    context.contacted(host, port, True)
    server = None
    try:
        server = await asyncio.to_thread(_connect, host, port, security, seconds)
        if login:
            await asyncio.to_thread(server.login, *login)
        context.intend()
        refused = await asyncio.to_thread(server.send_message, message, sender, email.everyone)
        with suppress(OSError):
            await asyncio.to_thread(server.quit)
    except (OSError, UnicodeError, OverflowError) as error:
        raise _explained(call, host, error) from None
    finally:
        # After a time-out the thread is still talking, and only this stops it.
        if server and (connection := server.sock):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            connection.close()
    if refused:
        cause = f"{host} refused {len(refused)} of the recipients, who did not get the mail"
        context.warn(Problem(cause, "the node's output lists them in `refused`"))
    return {"message_id": str(message["Message-ID"]), "refused": sorted(refused)}


def _message(call: Call, email: Email) -> EmailMessage:
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    message["From"] = sender = mailbox("from", call["from"])
    for field in ("to", "cc"):
        if field in email.recipients:
            message[field.title()] = email.recipients[field]
    message["Subject"], message["Date"] = email.subject, formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain=sender.domain)
    message.set_content(encodable(email.text))
    return message


def _connect(host: str, port: int, security: str, seconds: float) -> smtplib.SMTP:
    if security == "tls":
        return smtplib.SMTP_SSL(host, port, timeout=seconds, context=ssl.create_default_context())
    server = smtplib.SMTP(host, port, timeout=seconds)
    try:
        if security == "starttls":
            server.starttls(context=ssl.create_default_context())
    except OSError:
        server.close()
        raise
    return server


def _explained(call: Call, host: str, error: Exception) -> PleachError:
    context, detail = call.context, str(error)
    if isinstance(error, smtplib.SMTPResponseException | smtplib.SMTPRecipientsRefused):
        code = (
            error.smtp_code
            if isinstance(error, smtplib.SMTPResponseException)
            else min(code for code, _ in error.recipients.values())
        )
        signing_in = isinstance(error, smtplib.SMTPAuthenticationError) or code == 530
        hint = "check `username` and its password" if signing_in else "check `from` and `to`"
        # In SMTP it is a 4xx that passes and a 5xx that lasts, so HTTP's classes would mislead.
        passing = 400 <= code < 500
        return PleachError(
            f"{host} refused it with the code {code}",
            _LATER if passing else hint,
            detail=detail,
            kinds={str(code), *(["connection"] if passing else [])},
            in_doubt=False,
        )
    if isinstance(error, UnicodeError):
        return PleachError("its `host`, `username` or password is not ASCII", "correct it")
    if isinstance(error, ssl.SSLError | smtplib.SMTPNotSupportedError) and not context.in_doubt:
        hint = "check `security` and `port`; SSL_CERT_FILE can name a private authority"
        return PleachError(f"{host} gives no secure connection or sign-in", hint, detail=detail)
    late = isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError)
    kind = "timeout" if late else "dropped" if context.in_doubt else "connection"
    hint = "check `host`, `port` and the network"
    return PleachError(f"the connection to {host} failed", hint, detail=detail, kinds={kind})
