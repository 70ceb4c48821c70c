"""Files in a backup store, as the manual describes them."""
import base64
import hashlib
import json
import tempfile
from pathlib import Path

from .authorities import Pair
from .programs import run


def snapshots_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("etcd-*"))


def signature_of(file: Path) -> Path:
    return file.parent / "trust" / f"{file.name}.sig"


def unpack(file: Path, into: Path, identity: Path | None = None) -> Path:
    """With the standard tools alone."""
    packed = into.with_suffix(".zst") if identity else file
    if identity:
        run("age", "--decrypt", "--identity", identity, "--output", packed, file)
    run("zstd", "--decompress", "--force", "-o", into, packed)
    return into


def sign(file: Path, plain: Path, pair: Pair, segment: Path | None = None) -> None:
    """Signs a stored file whose content, once unpacked, is that of `plain`. `segment` is its path in the store."""
    said = {
        "name": str(segment or file.name),
        "storedSize": file.stat().st_size,
        "size": plain.stat().st_size,
        "sha256": hashlib.sha256(plain.read_bytes()).hexdigest(),
    }
    body = json.dumps(said)
    with tempfile.TemporaryDirectory() as folder:
        key, signature = Path(folder, "key"), Path(folder, "signature")
        key.write_text(pair.key)
        run("openssl", "dgst", "-sha256", "-sign", key, "-out", signature, stdin="etcdboot backup, format 1\n" + body)
        encoded = base64.b64encode(signature.read_bytes()).decode()
    path = Path(f"{file}.sig") if segment else signature_of(file)
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"format": 1, "file": body, "signer": pair.certificate, "signature": encoded}))
