"""Where the programs under test are, and how to run one."""
import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TESTDATA = ROOT / "testdata"
BUILD = Path(os.environ.get("ETCDBOOT_BUILD", ROOT / "build/dev")).resolve()
ETCDBOOT = BUILD / "etcdboot"
TOOLS = Path(os.environ.get("ETCDBOOT_TOOLS", "/opt/etcdboot-tools"))
# The settings of whoever runs the tests must not reach the program.
for name in [each for each in os.environ if each.startswith("AWS_")]:
    del os.environ[name]
KUBERNETES = TOOLS / "kubernetes/bin"

Word = str | Path


def release_in(folder: Path) -> str:
    """What its etcd says that it is, such as 3.6.5."""
    return subprocess.check_output([folder / "etcd", "--version"], text=True).split()[2]


def series_of(release: str) -> str:
    return ".".join(release.split(".")[:2])


# By series: Debian's programs, and those that ETCDBOOT_ETCD names, of which the last is the one to test.
ETCD_RELEASES = {"3.4": "3.4.23", "3.5": "3.5.16"}
ETCD_FOLDERS = {series: TOOLS / f"etcd-{series}" for series in ETCD_RELEASES}
# The tests that depend on the series run on each of these, and all others on the last.
TESTED_SERIES = sorted(ETCD_RELEASES)
for chosen in os.environ.get("ETCDBOOT_ETCD", "").split():
    chosen_release = release_in(Path(chosen))
    TESTED_SERIES = [series_of(chosen_release)]
    ETCD_RELEASES[TESTED_SERIES[0]] = chosen_release
    ETCD_FOLDERS[TESTED_SERIES[0]] = Path(chosen).resolve()
SERIES = TESTED_SERIES[-1]


def etcd_folder(series: str = SERIES) -> Path:
    return ETCD_FOLDERS[series]


def image_tag(series: str = SERIES) -> str:
    return ETCD_RELEASES[series] + "-0"


def restore_tool(series: str = SERIES) -> Path:
    """etcdutl came with 3.5, and etcdctl lost its snapshot commands in 3.6."""
    return etcd_folder(series) / ("etcdctl" if series == "3.4" else "etcdutl")


@dataclass
class Result:
    status: int
    out: str
    err: str

    def json(self) -> Any:
        return json.loads(self.out)

    def expect(self, status: int | None, *phrases: str) -> "Result":
        """Asserts the exit status, unless it is None, and that stderr holds each phrase."""
        shown = f"exit status {self.status}\n--- stdout\n{self.out[-3000:]}\n--- stderr\n{self.err[-5000:]}"
        assert status is None or self.status == status, f"wanted exit status {status}, got {shown}"
        for phrase in phrases:
            assert phrase in self.err, f"stderr lacks {phrase!r}: {shown}"
        return self

    def error(self, *ids: str) -> dict[str, str]:
        """The error that has one of these ids, from a run with `-o json`."""
        assert self.out, f"stdout is empty, and stderr is\n{self.err[-5000:]}"
        errors: list[dict[str, str]] = self.json()["errors"]
        assert all(error["id"] and error["message"] and "fix" in error for error in errors), errors
        matches = [error for error in errors if error["id"] in ids]
        assert matches, f"no error is {' or '.join(ids)}: {errors}"
        return matches[0]

    def would(self, *words: str) -> bool:
        """Whether a dry run names a step with all of these words."""
        steps = [line.partition("would ")[2] for line in self.err.splitlines() if "warning: " not in line]
        return any(all(word in step for word in words) for step in steps)


def run(
    *command: Word,
    status: int | None = 0,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float = 600,
) -> Result:
    done = subprocess.run(
        [str(word) for word in command],
        input=stdin,
        capture_output=True,
        text=True,
        cwd=cwd,
        errors="replace",
        timeout=timeout,
        env={**os.environ, **(env or {})},
    )
    return Result(done.returncode, done.stdout, done.stderr).expect(status)
