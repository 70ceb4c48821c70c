"""SeaweedFS as an S3 server. Tests reach its files through its filer, so not by the API that is under test."""
import json
import re
import secrets
from pathlib import Path
from typing import Any, Protocol

from .hosts import eventually
from .programs import TOOLS, Result, Word, run

WEED = TOOLS / "s3/bin/weed"
KEY_ID, SECRET = "test-key-id", "test/secret+key"
CREDENTIALS = f"[default]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n"
PORT = 8333


class Machine(Protocol):
    def run(self, *command: Word, status: int | None = 0) -> Result:
        ...


def server_command(folder: Path, address: str) -> list[Word]:
    keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "data").mkdir(parents=True)
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = f"""-dir={folder}/data -ip={address} -master.telemetry=false -master.volumeSizeLimitMB=2048
        -volume.max=400 -filer -filer.localSocket={folder}/f.sock -s3 -s3.port.iceberg=0
        -s3.localSocket={folder}/s.sock -s3.config={folder}/s3.json"""
    return [WEED, "server", *options.split()]


class Bucket:
    """A new one, on a server that `machine` reaches at `address`."""

    def __init__(self, machine: Machine, address: str) -> None:
        self.machine, self.address = machine, address
        self.name = "bucket-" + secrets.token_hex(4)
        self.url = f"http://{address}:8888/buckets/{self.name}"
        eventually("the filer", lambda: self.curl("-X", "POST", self.url + "/", status=None).status == 0)
        eventually("S3", lambda: self.curl("--no-fail", f"http://{address}:{PORT}/", status=None).status == 0)
        eventually("a volume", lambda: self.curl("-T", "/bin/true", self.url + "/first", status=None).status == 0)

    def curl(self, *words: Word, status: int | None = 0) -> Result:
        return self.machine.run("curl", "--silent", "--show-error", "--fail", "--noproxy", "*", *words, status=status)

    def settings(self, prefix: str = "etcd", port: int = PORT, **more: Any) -> dict[str, Any]:
        """For `etcd.local.backup`."""
        return {"to": f"s3://{self.name}/{prefix}", "endpoint": f"http://{self.address}:{port}", **more}

    def names(self, folder: str = "etcd") -> list[str]:
        listing = self.curl("-H", "accept: application/json", f"{self.url}/{folder}/?limit=5000", status=None)
        entries = listing.json()["Entries"] if listing.status == 0 else None
        return sorted(entry["FullPath"].rpartition("/")[2] for entry in entries or [])

    def snapshots(self, folder: str = "etcd") -> list[str]:
        """All that is beside the folders of the trust files and the changes."""
        return [name for name in self.names(folder) if name not in ("trust", "changes")]

    def put(self, key: str, file: Word = "/etc/passwd") -> None:
        """The key may be one of curl's patterns, such as `a[1-9]`."""
        self.curl("--upload-file", file, f"{self.url}/{key}")

    def get(self, key: str, file: Path) -> Path:
        self.curl("--output", file, f"{self.url}/{key}")
        return file

    def ask(self, target: str, *words: Word) -> str:
        """Through S3's API, for what the filer does not show."""
        signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{KEY_ID}:{SECRET}"]
        url = f"http://{self.address}:{PORT}/{self.name}" + ("" if target.startswith("?") else "/") + target
        return self.curl(*signed, "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", *words, url).out

    def begin_upload(self, key: str) -> None:
        self.ask(f"{key}?uploads=", "-X", "POST")

    def keep_versions(self) -> None:
        enabled = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"
        self.ask("?versioning=", "-X", "PUT", "-H", "content-type: text/xml", "--data", enabled)

    def versions(self) -> list[str]:
        """The key of each version and of each marker."""
        return re.findall("<Key>(.*?)</Key>", self.ask("?versions="))

    def unfinished_uploads(self) -> list[str]:
        return self.names(".uploads")


def make_identity(file: Path) -> str:
    """Writes a private key of age's, and returns its recipient."""
    file.unlink(missing_ok=True)
    run("age-keygen", "--output", file)
    return run("age-keygen", "-y", file).out.strip()


def dated(name: str, stamp: str) -> str:
    """The name of the same cluster's snapshot from another time."""
    parts = name.split("-")
    return "-".join([parts[0], stamp, *parts[2:]])
