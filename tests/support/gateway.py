"""usage: gateway.py URL PKI_DIR CALLS

Makes the calls in the JSON file CALLS through etcd's JSON gateway, one after the other, and prints the replies.
"""
import http.client
import json
import ssl
import sys
from pathlib import Path
from urllib.parse import urlsplit


def connect(url: str, pki: str) -> http.client.HTTPConnection:
    if url.startswith("http:"):
        return http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    context = ssl.create_default_context(cafile=f"{pki}/ca.crt")
    context.load_cert_chain(f"{pki}/healthcheck-client.crt", f"{pki}/healthcheck-client.key")
    return http.client.HTTPSConnection(urlsplit(url).netloc, timeout=60, context=context)


def main(url: str, pki: str, calls: str) -> None:
    connection = connect(url, pki)
    replies = []
    for path, body in json.loads(Path(calls).read_text()):
        connection.request("POST", f"/v3/{path}", json.dumps(body))
        replies.append(json.loads(connection.getresponse().read()))
    json.dump(replies, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
