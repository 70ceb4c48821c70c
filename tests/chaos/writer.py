"""usage: writer.py LOG ADDRESS=PKI_DIR...

Puts one new key after another to each member, through etcd's JSON gateway and with the certificate that its host has
just then. Appends a line to LOG for each that is acknowledged: the key, the cluster's id and the revision.
"""
import base64
import http.client
import itertools
import json
import ssl
import sys
import threading
import time


def connect(address: str, pki: str) -> http.client.HTTPSConnection:
    context = ssl.create_default_context(cafile=f"{pki}/ca.crt")
    context.load_cert_chain(f"{pki}/healthcheck-client.crt", f"{pki}/healthcheck-client.key")
    return http.client.HTTPSConnection(address, 2379, timeout=2, context=context)


def write_forever(log_path: str, address: str, pki: str) -> None:
    connection = None
    with open(log_path, "a", buffering=1) as log:
        for count in itertools.count():
            time.sleep(0.4)
            key = f"/written/{address}/{count:07}"
            try:
                connection = connection or connect(address, pki)
                connection.request("POST", "/v3/kv/put", json.dumps({"key": base64.b64encode(key.encode()).decode()}))
                header = json.load(connection.getresponse())["header"]
                line = f"{key} {int(header['cluster_id']):x} {header['revision']}\n"
            except (OSError, http.client.HTTPException, ValueError, KeyError):
                connection = None
            else:
                log.write(line)


if __name__ == "__main__":
    for member in sys.argv[2:]:
        threading.Thread(target=write_forever, args=(sys.argv[1], *member.split("=", 1))).start()
