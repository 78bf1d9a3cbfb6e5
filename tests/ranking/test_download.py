"""A download of the network that goes wrong, against a stand-in for the hub."""

import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants

from skyglean.ml.features import WeightsUnavailableError
from skyglean.ml.features.backbone import Backbone


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", "weights")
        self.send_header("Content-Length", "10")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.body)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        address = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(time, "sleep", lambda seconds: None)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (403, b"0123456789", "NotFound|HTTPError"),
        (200, b"", "ProtocolError"),
        (200, b"not tensor", "SafetensorError"),
    ],
    ids=["refused", "broken off", "garbled"],
)
def test_any_failure_counts_as_missing_weights(hub, tmp_path, status, body, cause):
    hub.status, hub.body = status, body
    with pytest.raises(WeightsUnavailableError, match=cause):
        Backbone().load(tmp_path)
