"""Mailing a report: its opening as plain text, and the whole as an attachment, since mail programs drop charts."""

from ...core.errors import ThreadtoneError
from ...core.settings.alerts import AlertSettings
from ..alerts.checking import Target
from ..alerts.messages import Message, inert
from .blocks import Bullets, Document, Figures, Paragraph, plain
from .formats import as_html


def targets_from(settings: AlertSettings) -> list[Target]:
    if not settings.report_urls:
        raise ThreadtoneError(
            "The report has nowhere to go. Set report_urls, or THREADTONE_REPORT_URLS, to an Apprise URL such as\n"
            "mailtos://USER:PASSWORD@example.com?smtp=mail.example.com&to=team@example.com"
        )
    return [Target(url, f"URL {number} of report_urls") for number, url in enumerate(settings.report_urls, 1)]


def send_report(target: Target, document: Document, file_name: str) -> str | None:
    """None if it was sent, or else what went wrong."""
    from apprise.attachment.memory import AttachMemory

    parts = [inert(document.subtitle)]
    for block in document.opening:
        match block:
            case Figures(items):
                parts.append("\n".join(inert(f"{name}: {value.text}, {note}") for name, value, note in items))
            case Bullets(lines):
                parts.append("\n".join(f"- {inert(plain(line))}" for line in lines))
            case Paragraph(line):
                parts.append(inert(plain(line), 3_000))
    message = Message(f"threadtone: {inert(document.title)}", "\n\n".join(parts))
    return target.send(message, "info", AttachMemory(as_html(document), file_name, "text/html"))
