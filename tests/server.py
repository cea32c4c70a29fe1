"""A web server on the loopback interface, which can be told to misbehave."""

import hashlib
import http.server
import threading
from contextlib import contextmanager


def entry(url, content):
    return {"url": url, "bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        site, name = self.server, self.path[1:]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        site.requests.append((name, start))
        faults = site.faults.get(name)
        fault = faults.pop(0) if faults else ""
        if fault.startswith("retry after "):
            self.send_response(429)
            self.send_header("Retry-After", fault.removeprefix("retry after "))
            return self.end_headers()
        if fault == "silent":
            return self.rfile.read()  # Until the client hangs up.
        if name not in site.files or fault == "busy":
            return self.send_error(503 if fault else 404)
        if "no ranges" in fault or fault == "page":
            start = 0
        body = b"<!DOCTYPE html><title>Down for maintenance</title>" if fault == "page" else site.files[name][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Type", "text/html" if fault == "page" else "application/x-tar")
        self.send_header("Content-Encoding", "gzip" if name.endswith(".tgz") else "identity")  # As Apache may.
        if "no length" not in fault:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if "cut" in fault else body)

    def log_message(self, *_):
        pass


@contextmanager
def serve():
    """`files` has each name's bytes, `faults` what its next requests meet, and `requests` (name, first byte)."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as site:
        site.files, site.faults, site.requests, site.url = {}, {}, [], f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        site.shutdown()
