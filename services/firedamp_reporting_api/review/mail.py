"""Queues each finished week's and month's review for the destinations that want it.

A mailing moves on in the transaction that queues its notice, and only from the place where it was read. So each review
is queued exactly once, however many replicas try and whenever one dies. Periods that were missed follow in order.
"""

import asyncio
from collections.abc import Callable
from functools import lru_cache, partial

import structlog
from sqlalchemy import Connection, Engine

from firedamp.channels.base import Attachment, Notice, NoticeText
from firedamp.clock import DAY_MS, now_ms
from firedamp.outages import OUTAGES
from firedamp.outbox import enqueue
from firedamp.runtime.backend import Backend
from firedamp.site import Site
from firedamp.site.periods import Period
from firedamp.store.setups import current_site
from firedamp_presentation.language import _, use_language
from firedamp_presentation.sheets import XLSX_TYPE, to_xlsx
from firedamp_presentation.wording import UNKNOWN, local
from firedamp_reporting_api.period_report.gather import gather_report
from firedamp_reporting_api.period_report.tables import report_sheets
from firedamp_reporting_api.review.page import review_html, review_title
from firedamp_reporting_api.review.review import Review
from firedamp_reporting_api.review.sheets import review_sheets
from firedamp_reporting_api.review.stored import REVIEW_PERIODS, read_review
from firedamp_reporting_api.shifts import next_time_ms
from firedamp_reporting_api.status.grade import stage_fault
from firedamp_reporting_api.store.progress import site_cursors
from firedamp_reporting_api.store.readings import first_reading_ms
from firedamp_reporting_api.store.review_mailings import Mailing, advance_mailing, list_mailings

_EVERY_S = 60  # the first wait also lets the stages catch up after a restart
_LONGEST_WAIT_MS = DAY_MS  # for the event detector. After that the review goes, and says that it is incomplete

log = structlog.get_logger()


async def mail_reviews(backend: Backend) -> None:
    while True:
        await asyncio.sleep(_EVERY_S)
        await asyncio.to_thread(queue_due_reviews, backend.engine, now_ms())


def queue_due_reviews(engine: Engine, at_ms: int) -> None:
    """At most one for each mailing."""
    with engine.connect() as connection:
        mailings = list_mailings(connection)
    notice_of = lru_cache(maxsize=8)(partial(_notice, engine, at_ms))  # several destinations can get the same
    for mailing in sorted(mailings, key=lambda it: (it.destination.site, it.period)):
        try:
            _queue(engine, mailing, at_ms, notice_of)
        except OUTAGES:
            raise
        except Exception:  # under `run`, this is also the process that raises alarms
            log.exception("could not make a review", site=mailing.destination.site, period=mailing.period)


def _queue(engine: Engine, mailing: Mailing, at_ms: int, notice_of: Callable[..., Notice]) -> None:
    destination = mailing.destination
    with engine.connect() as connection:
        site = current_site(connection, destination.site)
        period = site and _due_period(connection, site, mailing, at_ms)
    if site and period:
        notice = notice_of(site.site, mailing.period, period.start_ms, destination.language or site.language)
        with engine.begin() as connection:
            if advance_mailing(connection, mailing, period.end_ms):
                enqueue(connection, destination, notice, at_ms)


def _due_period(connection: Connection, site: Site, mailing: Mailing, at_ms: int) -> Period | None:
    period_at = REVIEW_PERIODS[mailing.period]
    if mailing.queued_until_ms is None:
        # The last finished one comes at once, which shows that such mails get through.
        period = period_at(site, period_at(site, at_ms).start_ms - 1)
        if (first_reading_ms(connection, site.site) or at_ms) >= period.end_ms:
            return None
    else:
        # If days have since been set to start later, the same period must not come again.
        period = period_at(site, mailing.queued_until_ms + DAY_MS - 1)
    due_ms = next_time_ms(site, site.reports.mail_at, period.end_ms)
    is_behind = stage_fault(site_cursors(connection, site.site), "event-detector", now_ms())
    return period if at_ms >= due_ms + (_LONGEST_WAIT_MS if is_behind else 0) else None


def _notice(engine: Engine, at_ms: int, name: str, kind: str, start_ms: int, language: str) -> Notice:
    with use_language(language):
        with engine.connect() as connection:
            site = current_site(connection, name)
            assert site is not None
            period = REVIEW_PERIODS[kind](site, start_ms)
            report = gather_report(connection, name, period, now_ms())
            review = read_review(connection, report, kind, now_ms())
            sheets = report_sheets(connection, report, review_sheets(review))
        stem = f"{name}-{kind}-{local(start_ms, site.timezone):%Y-%m-%d}"
        files = (
            Attachment(f"{stem}.html", "text/html", review_html(review).encode()),
            Attachment(f"{stem}.xlsx", XLSX_TYPE, to_xlsx(sheets)),
        )
        text = _text(review)
    return Notice(id=f"review-{stem}", type="review", site=name, time_ms=at_ms, text=text, attachments=files)


def _text(review: Review) -> NoticeText:
    conclusion = review.records.conclusion
    title = _("Ventilation review of %(title)s") % {"title": review_title(review.records)}
    line = _("%(figure)s: %(now)s (previous period: %(before)s)")
    figures = [
        line % {"figure": name, "now": now.text if now else UNKNOWN, "before": before.text if before else UNKNOWN}
        for _key, name, now, before in review.sections["summary"]
    ]
    closing = _("This is not an alarm. The review is attached, as a page to print and sign, and as a spreadsheet.")
    lead = [conclusion.headline, *conclusion.sentences]
    return NoticeText(title, lead, f"{title}. {conclusion.headline}", ["", *figures, "", closing])
