"""A stand-in for Earth Engine on the loopback address, for the real client to talk to."""

import contextlib
import http.server
import importlib.resources
import io
import json
import re
import threading
import time

import numpy as np
from affine import Affine

from tests.support.earth_engine.graph import RefusedError, evaluate
from wfjax.geo.grid import Grid

PROJECT = "test-project"
MAX_BYTES = 48 * 2**20
MAX_CONCURRENT = 40
_SHIPPED = importlib.resources.files("ee") / "tests"


class Server(http.server.ThreadingHTTPServer):
    """Serves `assets`, and keeps a record.

    Attributes:
        requests: The method of every computation asked for, answered or not.
        served: The body of every request whose pixels were computed.
        fault: Called with the method and body first. It may raise RefusedError, sleep, or raise
            ConnectionAbortedError to hang up halfway through an answer.
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, assets):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.assets, self.fault = assets, lambda method, body: None
        self.requests, self.served, self.bytes_served = [], [], 0
        self.active = self.most_active = 0
        self.saw_credentials = False
        self.lock = threading.Lock()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""

    def pixels(self, body):
        _only(body, {"expression", "fileFormat", "grid"})
        _only(body["grid"], {"crsCode", "dimensions", "affineTransform"})
        if body["fileFormat"] != "NPY":
            raise RefusedError("This stand-in only serves NPY.")
        coefficients = ("scaleX", "shearX", "translateX", "shearY", "scaleY", "translateY")
        transform = _only(body["grid"]["affineTransform"], set(coefficients))
        grid = Grid(
            body["grid"]["crsCode"],
            Affine(*(transform.get(k, 0) for k in coefficients)),
            **body["grid"]["dimensions"],
        )
        bands = evaluate(body["expression"], self.assets).bands
        size = grid.height * grid.width * sum(np.dtype(band.dtype).itemsize + 1 for band in bands)
        if not 0 < len(bands) <= 1024:
            raise RefusedError(f"Number of bands ({len(bands)}) must be from 1 to 1024.")
        if max(grid.shape) > 32768:
            raise RefusedError("Pixel grid dimensions must be less than or equal to 32768.")
        if size > MAX_BYTES:
            raise RefusedError(f"Total request size ({size} bytes) must be at most {MAX_BYTES}.")
        result = np.empty(grid.shape, [(band.name, band.dtype) for band in bands])
        for band in bands:
            result[band.name] = np.nan_to_num(band.render(grid))  # The format has no mask.
        np.save(content := io.BytesIO(), result)
        with self.lock:
            self.served.append(body)
            self.bytes_served += result.nbytes
        return content.getvalue()


def _only(fields, allowed):
    if unknown := fields.keys() - allowed:
        raise RefusedError(f"Invalid JSON payload received. Unknown name {unknown}.")
    return fields


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self._answer(self._get)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._answer(lambda: self._post(body))

    def _method(self):
        project, method = re.fullmatch(r"/v1\w*/projects/([^/]+)/([^?]+).*", self.path).groups()
        if project != PROJECT:
            raise RefusedError(f"Project {project} is not registered to use Earth Engine.", 403)
        return method

    def _get(self):
        if self.path.startswith("/$discovery/rest"):
            self.server.fault("discovery", None)
            document = json.loads((_SHIPPED / "cloud_api_discovery_document.json").read_text())
            roots = dict.fromkeys(("rootUrl", "baseUrl", "mtlsRootUrl"), f"{self.server.url}/")
            return json.dumps(document | roots).encode()
        self.server.fault(self._method(), None)
        return (_SHIPPED / "algorithms.json").read_bytes()

    def _post(self, body):
        server, method = self.server, self._method()
        with server.lock:
            server.requests.append(method)
        if server.active > MAX_CONCURRENT:
            raise RefusedError("Too Many Requests: Request was rejected for concurrency.", 429)
        server.fault(method, body)
        if method == "image:computePixels":
            return server.pixels(body)
        if method == "value:compute":
            result = evaluate(_only(body, {"expression"})["expression"], server.assets)
            return json.dumps({"result": result}).encode()
        raise RefusedError(f"Unknown method {method}.", 404)

    def _answer(self, compute):
        server, status, promised = self.server, 200, 0
        with server.lock:
            server.saw_credentials |= "Authorization" in self.headers
            server.active += 1
            server.most_active = max(server.most_active, server.active)
        try:
            content = compute()
        except ConnectionAbortedError:
            content, promised, self.close_connection = b"\x93NUMPY", 1000, True
        except Exception as error:
            status = getattr(error, "status", 400)
            content = json.dumps({"error": {"code": status, "message": str(error)}}).encode()
        finally:
            with server.lock:
                server.active -= 1
        self.send_response(status)
        self.send_header("Content-Length", str(promised or len(content)))
        self.end_headers()
        self.wfile.write(content)


@contextlib.contextmanager
def serving(assets):
    with Server(assets) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
