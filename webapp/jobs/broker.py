"""The link to Celery. A message carries only a job's id, so losing or repeating one is harmless."""

import functools
import logging
import sqlite3
from contextlib import closing

from celery import Celery
from django.conf import settings
from kombu.exceptions import OperationalError
from kombu.transport import sqlalchemy as embedded
from sqlalchemy.exc import SQLAlchemyError

from skyglean.webapp.home import private_file

TASK_NAME = "skyglean.run_job"

logger = logging.getLogger(__name__)


@functools.cache
def celery_app() -> Celery:
    # This transport takes no option for it, and by default looks only once a second.
    embedded.Transport.polling_interval = 0.05
    app = Celery(
        "skyglean", broker=f"sqla+sqlite:///{private_file(settings.BROKER_PATH)}", fixups=[]
    )
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_prefetch_multiplier=1,
        worker_redirect_stdouts=False,
        broker_connection_max_retries=None,
    )
    return app


def send(job_id: str, lane: str) -> None:
    try:
        celery_app().send_task(TASK_NAME, [job_id], queue=lane)
    except (OperationalError, SQLAlchemyError) as error:
        logger.warning(
            "The broker did not take job %s, which will be sent again: %s", job_id, error
        )


def prepare() -> None:
    """Create the embedded broker's tables and queues before several processes race to."""
    with celery_app().connection_for_write() as connection:
        for lane in ("interactive", "batch"):
            connection.default_channel.queue_declare(lane, durable=True, auto_delete=False)


def prune() -> None:
    """Delete the delivered messages that the embedded broker would keep for ever."""
    with closing(sqlite3.connect(settings.BROKER_PATH, timeout=30)) as database, database:
        database.execute("DELETE FROM kombu_message WHERE NOT visible")
