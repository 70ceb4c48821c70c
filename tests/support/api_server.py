"""usage: api_server.py FOLDER

As much of an API server as a discovery file needs, on port 6443 with FOLDER/api.pem, and a proxy on port 3128 that
leads only there. Each request is a line of JSON in FOLDER/requests.
"""
import contextlib
import json
import socket
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])


def pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


class Handler(BaseHTTPRequestHandler):
    def answer(self, status: int, body: str = "", location: str = "") -> None:
        with open(FOLDER / "requests", "a") as log:
            headers = {name.lower(): value for name, value in self.headers.items()}
            print(json.dumps({"line": f"{self.command} {self.path}", **headers}), file=log)
        self.send_response(status)
        self.send_header("location", location)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self) -> None:
        if self.path.endswith("/api/v1/namespaces/kube-system/configmaps/kubeadm-config"):
            config = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
            self.answer(200, json.dumps({"data": {"ClusterConfiguration": config}}))
        elif self.path.startswith("/moved?"):
            self.answer(302, location=self.path.partition("?")[2])
        elif self.path == "/kubeconfig":
            self.answer(200, (FOLDER / "files/kubeconfig").read_text())
        else:
            self.answer(404)

    def do_CONNECT(self) -> None:
        with socket.create_connection(("127.0.0.1", 6443)) as server:
            self.answer(200)
            threading.Thread(target=pump, args=(server, self.connection), daemon=True).start()
            pump(self.connection, server)


if __name__ == "__main__":
    proxy = ThreadingHTTPServer(("127.0.0.1", 3128), Handler)
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(FOLDER / "api.pem")
    api = ThreadingHTTPServer(("127.0.0.1", 6443), Handler)
    api.socket = context.wrap_socket(api.socket, server_side=True)
    api.serve_forever()
