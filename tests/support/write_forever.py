"""usage: write_forever.py LOG PKI_DIR HOST...

Puts one new key after another through etcd's JSON gateway, and appends each acknowledged one to LOG.
PKI_DIR may be a link, and is read anew when that leads elsewhere. If it is empty, the writes go over plain HTTP.
"""
import base64
import functools
import http.client
import itertools
import json
import os
import ssl
import sys
import time
import uuid


def put(connection: http.client.HTTPConnection, key: str) -> bool:
    try:
        connection.request("POST", "/v3/kv/put", json.dumps({"key": base64.b64encode(key.encode()).decode()}))
        reply = connection.getresponse()
        return b'"revision"' in reply.read() and reply.status == 200
    except (OSError, http.client.HTTPException):
        return False


@functools.lru_cache(1)
def context_for(folder: str) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=f"{folder}/ca.crt")
    context.load_cert_chain(f"{folder}/healthcheck-client.crt", f"{folder}/healthcheck-client.key")
    return context


def connect(host: str, folder: str) -> http.client.HTTPConnection:
    if not os.listdir(folder):
        return http.client.HTTPConnection(host, 2379, timeout=2)
    return http.client.HTTPSConnection(host, 2379, timeout=2, context=context_for(folder))


def main(log_path: str, pki: str, *hosts: str) -> None:
    keys = (f"/written/{uuid.uuid4()}" for _ in itertools.count())
    with open(log_path, "a", buffering=1) as log:
        for host in itertools.cycle(hosts):
            connection = connect(host, os.path.realpath(pki))
            # Moving on after a while spreads the writes over all members.
            for key in itertools.islice(keys, 20):
                if not put(connection, key):
                    break
                log.write(key + "\n")
                time.sleep(0.05)
            connection.close()
            time.sleep(0.05)


if __name__ == "__main__":
    main(*sys.argv[1:])
