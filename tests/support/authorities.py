"""CAs and certificates as a company would make them, with the openssl command."""
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .programs import run

KEYS = {
    "ec": ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
    "ed25519": ["ed25519"],
}
CA = ("basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign,cRLSign")
LEAF = ("basicConstraints=critical,CA:FALSE", "extendedKeyUsage=serverAuth,clientAuth")


@dataclass
class Pair:
    certificate: str
    key: str


def make(
    name: str,
    *extensions: str,
    issuer: Pair | None = None,
    days: int = 3000,
    began: int = -1,
    key: str = "ec",
) -> Pair:
    """It is valid for `days`, from `began` days from now. `key` is a kind of key, or a key."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        words = ["-subj", f"/CN={name}", "-days", str(days), "-config", "/dev/null", "-nodes"]
        if key in KEYS:
            words += ["-newkey", *KEYS[key], "-keyout", "key"]
        else:
            (folder / "key").write_text(key)
            words += ["-key", "key"]
        if issuer:
            (folder / "issuer").write_text(issuer.certificate + issuer.key)
            words += ["-CA", "issuer"]
        words += [word for extension in extensions for word in ("-addext", extension)]
        certificate = run("faketime", "-f", f"{began:+}d", "openssl", "req", "-x509", *words, cwd=folder).out
        return Pair(certificate, (folder / "key").read_text())


def shown(certificate: str, *words: str) -> str:
    return run("openssl", "x509", "-noout", *words, stdin=certificate).out.strip()


def end_of(pair: Pair) -> str:
    """As etcdboot's JSON spells it."""
    return shown(pair.certificate, "-enddate", "-dateopt", "iso_8601").partition("=")[2].replace(" ", "T")
