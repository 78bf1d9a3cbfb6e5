"""The link to Celery. A message carries only a job's id, so losing or repeating one is harmless."""

import functools
import logging
import sqlite3
import ssl
from contextlib import closing

from celery import Celery
from django.conf import settings
from kombu.exceptions import OperationalError
from kombu.transport import sqlalchemy as embedded
from sqlalchemy.exc import SQLAlchemyError

from skyglean.webapp.home import private_file
from skyglean.webapp.jobs.queues import Queue

TASK_NAME = "skyglean.run_job"
PATIENCE_SECONDS = 2  # Somebody who has just pressed a key may be waiting.
logger = logging.getLogger(__name__)


@functools.cache
def celery_app() -> Celery:
    app = Celery("skyglean", fixups=[], set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_prefetch_multiplier=1,
        worker_redirect_stdouts=False,
        broker_connection_max_retries=None,
    )
    url = settings.BROKER_URL or f"sqla+sqlite:///{private_file(settings.BROKER_PATH)}"
    # Another project's CELERY_BROKER_URL would overrule a plain `broker_url`.
    app.conf.update(broker_read_url=url, broker_write_url=url)
    if url.startswith("rediss://"):  # Left to itself, kombu accepts any certificate.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    if settings.BROKER_URL:
        app.conf.broker_transport_options = {
            "global_keyprefix": f"skyglean-{settings.INSTALLATION}:",  # One Redis may serve many.
            "max_retries": 0,  # For a sender. Workers keep trying.
            "socket_connect_timeout": PATIENCE_SECONDS,
            "socket_timeout": PATIENCE_SECONDS,
        }
    else:
        # This transport takes no option for it, and by default looks only once a second.
        embedded.Transport.polling_interval = 0.05
    return app


def send(job_id: str, queue: Queue) -> bool:
    """Whether the broker took the message."""
    try:
        celery_app().send_task(TASK_NAME, [job_id], queue=queue.value)
    except (OperationalError, SQLAlchemyError) as error:
        logger.warning("The broker did not take job %s: %s", job_id, error)
        return False
    return True


def prepare() -> None:
    """Create the embedded broker's tables and queues before several processes race to."""
    if not settings.BROKER_URL:
        with celery_app().connection_for_write() as connection:
            for queue in Queue:
                connection.default_channel.queue_declare(queue.value, auto_delete=False)


def prune() -> None:
    """Delete the delivered messages that the embedded broker would keep for ever."""
    if not settings.BROKER_URL:
        with closing(sqlite3.connect(settings.BROKER_PATH, timeout=30)) as database, database:
            database.execute("DELETE FROM kombu_message WHERE NOT visible")
