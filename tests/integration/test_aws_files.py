"""AWS's variables and shared files give etcdboot what they give botocore, which AWS's own CLI is made of."""
import json
import random
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import botocore.session
import pytest
from support import configs
from support.programs import ETCDBOOT, run

EMPTY = b"<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"


class Store(HTTPServer):
    """An empty bucket on loopback, which notes how it was last asked. It also serves as a proxy for itself."""

    def __init__(self, folder):
        self.folder, self.reply, self.asked = folder, EMPTY, None
        super().__init__(("127.0.0.1", 0), Answer)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def list(self, variables, status=0, **backup):
        (self.folder / "c.yaml").write_text(configs.dump(configs.cluster(local={"backup": {"to": "s3://b", **backup}})))
        self.asked = None
        # Whatever host the settings lead to, the request goes no further than here.
        given = {"HOME": self.folder, "HTTP_PROXY": self.url, "HTTPS_PROXY": self.url, **variables}
        words = ["snapshot", "list", "--config", self.folder / "c.yaml", "--rootfs", self.folder, "-o", "json"]
        settings = [f"{name}={value}" for name, value in given.items()]
        return run("env", "-i", *settings, "/usr/bin/prlimit", "--as=256000000", ETCDBOOT, *words, status=status)

    def write(self, name, content):
        """In the home folder, which etcdboot looks for below --rootfs."""
        for root in self.folder, self.folder / self.folder.relative_to("/"):
            (root / ".aws").mkdir(parents=True, exist_ok=True)
            (root / ".aws" / name).write_text(content)


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked = self
        self.send_response(200)
        self.send_header("content-length", str(len(self.server.reply)))
        self.end_headers()
        self.wfile.write(self.server.reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def drawn_file(draw, headers, tag):
    lines = []
    for header in draw.sample(headers, draw.randint(1, len(headers))):
        mark = tag + str(headers.index(header))
        values = {"region": f"region-{mark}"} if draw.random() < 0.6 else {}
        if draw.random() < 0.7:
            values |= {"aws_access_key_id": f"id-{mark}", "aws_secret_access_key": "a=b:c"}
        for name in draw.sample(["aws_session_token", "aws_security_token"], draw.randint(0, 2)):
            values[name] = f"{name}-{mark}=="
        if draw.random() < 0.15:
            keys = json.dumps({"Version": 1, "AccessKeyId": f"run-{mark}", "SecretAccessKey": "s"})
            values["credential_process"] = f"/bin/echo\n      '{keys}'"
        if draw.random() < 0.4:
            values["s3"] = "\n      region = nested\n      aws_access_key_id = nested"
        indent = draw.choice(["", "", "  "])
        lines.append(f"[{header}]" + draw.choice(["", " ; a comment"]))
        for name, value in draw.sample(list(values.items()), len(values)):
            lines += draw.choice([[], [""], ["# region = no"], ["   ; region: no"]])
            lines.append(indent + draw.choice([name, name.upper()]) + draw.choice([" = ", "=", ": ", "\t:"]) + value)
    return "\n".join(lines) + "\n"


def test_the_same_keys_and_region_are_taken_as_botocore_takes(store, monkeypatch):
    draw, compared = random.Random(26), 0
    for _ in range(120):
        store.write("credentials", drawn_file(draw, ["default", "backup", "my ops", "profile backup", "DEFAULT"], "k"))
        store.write("config", drawn_file(draw, ["default", "profile  backup", 'profile "my ops"', "backup"], "c"))
        names = draw.sample(["AWS_PROFILE", "AWS_DEFAULT_PROFILE"], draw.randint(0, 2))
        variables = {name: draw.choice(["backup", "my ops", "default"]) for name in names}
        monkeypatch.setattr("os.environ", {"HOME": str(store.folder), "AWS_EC2_METADATA_DISABLED": "true", **variables})
        session = botocore.session.Session()
        is_known = (session.profile or "default") in session.available_profiles
        theirs = session.get_credentials() if is_known else None
        region = is_known and session.get_config_variable("region") or "us-east-1"
        monkeypatch.undo()

        listed = store.list(variables, 0 if theirs else 1, endpoint=store.url)
        if not theirs:
            listed.error("BackupCredentials")
            continue
        headers = store.asked.headers
        key_id, signed_for = re.search(r"Credential=([^/]*)/\d+/([^/]*)", headers["authorization"]).groups()
        assert (key_id, headers["x-amz-security-token"], signed_for) == (theirs.access_key, theirs.token, region)
        compared += 1
    assert compared > 60


KEYS = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}


def test_the_endpoint_comes_from_the_config_then_the_variables_then_the_profile(store):
    def host(variables, **backup):
        store.list(KEYS | variables, **backup)
        return store.asked.headers["host"]

    profile = "[default]\nendpoint_url = http://profile.test\n"
    store.write("config", profile)
    assert host({}) == "profile.test"
    store.write("config", profile + "services = own\n[services own]\ns3 =\n  endpoint_url = http://services.test/\n")
    assert host({}) == "services.test"
    variables = {"AWS_ENDPOINT_URL": "http://all.test"}
    assert host(variables) == "all.test"
    variables["AWS_ENDPOINT_URL_S3"] = "http://s3.test:9000"
    assert host(variables) == "s3.test:9000" and host(variables, endpoint="http://config.test") == "config.test"
    store.write("config", "[default]\ns3 =\n  addressing_style = virtual\n")
    assert host(variables | {"AWS_SECURITY_TOKEN": "old"}) == "b.s3.test:9000"
    assert store.asked.headers["x-amz-security-token"] == "old"

    for endpoint, phrase in ("http://169.254.169.254", "link-local"), ("http://user:hush@s3.test", "no URL"):
        refused = store.list(KEYS | {"AWS_ENDPOINT_URL": endpoint}, 1)
        assert phrase in refused.error("BackupUnreachable")["message"] and "hush" not in refused.out
        assert not store.asked


@pytest.mark.parametrize(
    "content, phrase",
    [("[default]\n" + "a = b\n" * 10_000_000, "larger than 1 MB"), ("[default]\nhush\n", "credentials:2: this line")],
    ids=["60 MB", "malformed"],
)
def test_a_bad_aws_file_is_named(store, content, phrase):
    store.write("credentials", content)
    refused = store.list({}, 1, endpoint=store.url)
    assert phrase in refused.error("BackupCredentials")["message"] and "hush" not in refused.out + refused.err


def entry(key, size):
    return f"<Contents><Key>{key}</Key><Size>{size}</Size></Contents>"


NAME = "etcd-20200101T000000Z-1f-0badf00d.db"
BAD_LISTINGS = {
    "empty tags": (lambda: "<a/>" * 4_000_000, "more than 200000 tags"),
    "attributes": (lambda: "<a " + 'b="" ' * 3_000_000 + "/>", "more than 200000 tags"),
    "huge keys": (lambda: entry("etcd-" + "k" * 1_000_000, 1) * 15, "a key of 1000005 bytes"),
    "huge size": (lambda: entry(NAME, 2**64 - 1), "which no object can have"),
    "huge token": (
        lambda: f"<IsTruncated>true</IsTruncated><NextContinuationToken>{'t' * 10**7}</NextContinuationToken>",
        "which no request can carry",
    ),
}


@pytest.mark.parametrize("kind", BAD_LISTINGS)
def test_a_listing_that_no_store_gives_is_refused_in_little_memory(store, kind):
    content, phrase = BAD_LISTINGS[kind]
    store.reply = f"<ListBucketResult>{content()}</ListBucketResult>".encode()
    assert phrase in store.list(KEYS, 1, endpoint=store.url).error("BackupFailed")["message"]
