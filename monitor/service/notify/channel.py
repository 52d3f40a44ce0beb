"""One place where people are told, reached through Apprise.

A URL holds a secret, which Apprise's and urllib3's log lines and exceptions can repeat. None of
their text is passed on: a failure is described in the fixed words of `_CAUSES`.
"""

import logging
import re
import threading
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

import apprise
from apprise import NotifyFormat
from apprise.conversion import convert_between

from monitor.errors import UserError
from monitor.ingest.vocabulary.text import ENCODINGS, find_encoding
from monitor.service.notify.message import Message
from monitor.service.notify.settings import NotifySettings

# With Apprise's own 4 s, a slow server that does take a message would get it again and again.
ANSWER_TIMEOUT_S = 30.0
MOST_CHARACTERS = 8000
MOST_PARTLY_MAILED = 1000
MOST_URL_BYTES = 65_536

_CAUSES = {
    r"error=(\d{3})\b": r"the server answered with HTTP status \1",
    r"\((53[045]), b['\"]": r"the mail server refused the login (SMTP \1)",
    r"\(([45]\d\d), b['\"]": r"the mail server refused the message or an address (SMTP \1)",
    r"CERTIFICATE_VERIFY_FAILED": "the server's certificate is not trusted",
    r"SSL|STARTTLS": "TLS failed; check the URL's scheme and port",
    r"AUTH extension": "the mail server offers no login on this connection",
    r"NameResolution|Errno -[235]\b|getaddrinfo": "the server's name was not found",
    r"refused": "the connection was refused",
    r"timed out|Timeout": "the server did not answer in time",
    r"onnection": "the connection failed",
}
# These show a message's text as it is. Chat services find mentions and links in it.
_LITERAL_SERVICES = {"E-Mail", "JSON", "XML", "Form"}
_LOOK_ALIKES = str.maketrans(
    {"<": "\u2039", ">": "\u203a", "@": "\uff20", "[": "\uff3b", "]": "\uff3d"}
)


class DeliveryError(UserError):
    """A message was not delivered. The text holds nothing of the URL."""


class _Complaints(threading.local):
    """What Apprise has logged of failures on this thread."""

    text = ""

    def swallow(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING or "Exception" in str(record.msg)[:30]:
            self.text += f"{record.getMessage()}\n"
        return False


_complaints = _Complaints()
logging.getLogger("apprise").setLevel(logging.DEBUG)
logging.getLogger("apprise").addFilter(_complaints.swallow)
logging.getLogger("urllib3").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", module="urllib3")


class Channel:
    def __init__(self, name: str, settings: NotifySettings, service: apprise.NotifyBase) -> None:
        self.name = name
        self.settings = settings
        # Escapes and the words round a link need some of the service's limit.
        self.room = min(MOST_CHARACTERS, int(service.body_maxlen * 0.9))
        self._service = service
        self._mailed: dict[Message, set[object]] = {}
        service.socket_read_timeout = max(service.socket_read_timeout, ANSWER_TIMEOUT_S)

    def send(self, message: Message) -> None:
        """Returns once the service has taken the message, or raises DeliveryError."""
        title, body = message.title, message.body
        if str(self._service.service_name) not in _LITERAL_SERVICES:
            title, body = title.translate(_LOOK_ALIKES), body.translate(_LOOK_ALIKES)
        if self._service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN:
            form = NotifyFormat.MARKDOWN
            body = convert_between(NotifyFormat.TEXT, form, body)
            body += f"\n\n[Open in vanewatch]({message.link})"
        else:
            form, body = NotifyFormat.TEXT, f"{body}\n\n{message.link}"
        if self._service.service_name == "E-Mail":
            self._skip_those_who_have(message)
        _complaints.text = ""
        try:
            delivered = self._service.notify(
                body=body, title=title, notify_type=message.tone, body_format=form
            )
        except Exception as error:
            raise DeliveryError(f"Apprise failed with {type(error).__name__}") from None
        if not delivered:
            raise DeliveryError(_cause(_complaints.text))
        self._mailed.pop(message, None)

    def _skip_those_who_have(self, message: Message) -> None:
        """One refused address fails an e-mail. The others must not get it again at each try."""
        mailed = self._mailed.setdefault(message, set())
        if len(self._mailed) > MOST_PARTLY_MAILED:
            del self._mailed[next(iter(self._mailed))]
        # Apprise asks these about each recipient, but itself remembers only within one call.
        vars(self._service).update(
            is_delivered=lambda recipient, **_: recipient in mailed,
            mark_delivered=lambda recipient, **_: mailed.add(recipient),
        )


def open_channels(tables: Sequence[NotifySettings]) -> list[Channel]:
    """Check the settings. Nothing is sent."""
    channels = []
    uses: Counter[str] = Counter()
    asset = apprise.AppriseAsset(app_id="vanewatch", app_desc="vanewatch", image_url_mask="")
    for number, table in enumerate(tables, start=1):
        where = f"notify[{number}]"
        url = table.url or _read_url(table.url_file, where)
        if (service := _service_of(url.strip(), asset)) is None:
            raise UserError(
                f"{where}: Apprise cannot use this url, which is not shown, as it may hold a "
                "secret. Check its scheme and parts, and write characters such as / ? # @ in a "
                "password as %2F %3F %23 %40."
            )
        kind = type(service).__name__.removeprefix("Notify").lower()
        name = table.name or ("webhook" if kind == "json" else kind)
        uses[name] += 1
        channels.append(
            Channel(name if uses[name] == 1 else f"{name}/{uses[name]}", table, service)
        )
    return channels


def _read_url(file: str, where: str) -> str:
    """No message names the file, in case the URL itself was typed there."""
    try:
        with Path(file).expanduser().open("rb") as stream:
            raw = stream.read(MOST_URL_BYTES)
    except OSError as error:
        raise UserError(f"{where}: cannot read url_file: {error.strerror}") from None
    encoding = find_encoding(raw)
    if encoding is None or len(raw) == MOST_URL_BYTES or "\n" in raw.decode(encoding).strip():
        raise UserError(f"{where}: url_file must hold one line, the URL, in {ENCODINGS}")
    return raw.decode(encoding)


def _service_of(url: str, asset: apprise.AppriseAsset) -> apprise.NotifyBase | None:
    try:
        service = apprise.Apprise.instantiate(url, asset)
        if service is None and (parts := urlsplit(url)).scheme in ("http", "https"):
            # Any other web address is a webhook. Apprise sends on the arguments that start with -.
            query = "&".join(f"-{argument}" for argument in parts.query.split("&") if argument)
            scheme = parts.scheme.replace("http", "json")
            service = apprise.Apprise.instantiate(
                parts._replace(scheme=scheme, query=query).geturl(), asset
            )
    except Exception:
        return None
    return service


def _cause(complaints: str) -> str:
    for pattern, words in _CAUSES.items():
        if found := re.search(pattern, complaints):
            return found.expand(words)
    return "the service did not take the message; check the url's parts and recipients"
