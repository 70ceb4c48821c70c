"""usage: python3 -m support.puts ADDRESS PKI_DIR COUNT FIRST KEYS BYTES PER_SECOND

Puts COUNT values like Kubernetes' over gRPC, one at a time, going round so many keys from the number FIRST on. A rate
of 0 is as fast as it can. Prints the seconds of all calls, and of the slowest.
"""
import json
import random
import sys
import time
from pathlib import Path

import grpc

from .objects import pod


def field(number: int, content: bytes) -> bytes:
    size, head = len(content), bytes([number << 3 | 2])
    while size > 127:
        head, size = head + bytes([size & 127 | 128]), size >> 7
    return head + bytes([size]) + content


def main(address: str, pki: str, count: int, first: int, keys: int, size: int, rate: int) -> None:
    files = [Path(pki, name).read_bytes() for name in ("ca.crt", "healthcheck-client.key", "healthcheck-client.crt")]
    options = [("grpc.enable_http_proxy", 0)]
    channel = grpc.secure_channel(f"{address}:2379", grpc.ssl_channel_credentials(*files), options)
    grpc.channel_ready_future(channel).result(30)
    put = channel.unary_unary("/etcdserverpb.KV/Put")
    draw = random.Random(first)
    # More than zstd's window holds.
    text = b"".join(json.dumps(pod(draw, f"pod-{number}")).encode() for number in range(1500))
    seconds = []
    start = time.monotonic()
    for number in range(count):
        offset = number * size % (len(text) - size)
        key = f"/registry/pods/bench/{(first + number) % keys}".encode()
        request = field(1, key) + field(2, bytes(memoryview(text)[offset:][:size]))
        if rate:
            time.sleep(max(start + number / rate - time.monotonic(), 0))
        began = time.monotonic()
        put(request)
        seconds.append(time.monotonic() - began)
    print(sum(seconds), max(seconds))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
