"""faulty_store.py PORT UPSTREAM FAULTS LOG: passes S3 requests on, also as an HTTP proxy, and spoils some.

FAULTS is a JSON file that is read for each request: a list of {"on": regex, "do": fault, "times": count}.
The regex is matched against `METHOD TARGET`, which is also appended to LOG.
"""
import http.client
import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT, UPSTREAM, FAULTS, LOG = int(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4])
LOCK = threading.Lock()


def take_fault(request: str) -> str:
    with LOCK:
        with LOG.open("a") as log:
            print(request, file=log)
        faults = json.loads(FAULTS.read_text())
        for fault in faults:
            if fault["times"] > 0 and re.search(fault["on"], request):
                fault["times"] -= 1
                FAULTS.write_text(json.dumps(faults))
                return str(fault["do"])
    return ""


class Handler(BaseHTTPRequestHandler):
    def reply(self, status: int, body: bytes, headers: list[tuple[str, str]], cut_at: int | None = None) -> None:
        self.send_response(status)
        for name, value in headers:
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:cut_at])

    def pass_on(self) -> None:
        fault = take_fault(f"{self.command} {self.path}")
        size = int(self.headers["content-length"] or 0)
        body = self.rfile.read(size // 2 if fault in ("cut", "stall") else size)
        if fault == "stall":
            time.sleep(10)
        if fault in ("cut", "stall"):
            return
        if fault == "page":
            return self.reply(200, b"<html><body>Please sign in</body></html>", [])
        is_new_object = "uploadId" not in self.path
        if fault == "need encryption" and is_new_object != ("x-amz-server-side-encryption" in self.headers):
            fault = "403 AccessDenied"
        if fault == "408 ":
            return self.reply(408, b"", [])
        if refusal := re.fullmatch(r"(\d+) (\w+)", fault):
            error = f"<Error><Code>{refusal[2]}</Code><Message>as the test wants</Message></Error>"
            return self.reply(int(refusal[1]), error.encode(), [])
        if fault == "flip":
            body = bytes([body[0] ^ 1]) + body[1:]
        if fault == "finish in silence":
            time.sleep(7)

        upstream = http.client.HTTPConnection(UPSTREAM)
        upstream.request(self.command, re.sub("^http://[^/]*", "", self.path), body, dict(self.headers))
        response = upstream.getresponse()
        content = response.read()
        if fault == "trickle":
            self.send_response(response.status)
            self.end_headers()
            for _ in range(10):
                self.wfile.write(b" ")
                time.sleep(0.5)
            self.wfile.write(content)
        elif fault not in ("lose reply", "finish in silence"):
            cut_at = len(content) // 2 if fault == "cut reply" else None
            self.reply(response.status, content, response.getheaders(), cut_at)

    do_GET = do_PUT = do_POST = do_DELETE = pass_on


ThreadingHTTPServer(("", PORT), Handler).serve_forever()
