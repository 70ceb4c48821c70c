"""usage: python3 -m support.trial FIRST_SEED COUNT, or `edges`, on an isolated host.

Each draw that etcdboot accepts must become ready on real etcd, and each refusal must name a stated policy, or a rule
that real etcd confirms. Prints one line of JSON for each draw. `edges` tries every edge value of every flag.
"""
import contextlib
import http.client
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml

from . import configs
from .draw import ADDRESS, EDGES, EDGES_BY_NAME, LAYERS, PKI, TYPES, Draw, Setting, draw, flags_in
from .programs import ETCDBOOT, TESTED_SERIES, Word, etcd_folder, image_tag, run

WORK = Path("/srv/trial")
# etcd starts in spite of these, and docs/refusals.md says why they are refused.
POLICIES = {"policy", "mount", "U9", "T4"}


def is_ready(host: str, port: int, path: str) -> bool:
    try:
        connection = http.client.HTTPConnection(host, port, timeout=2)
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def serves(series: str) -> bool:
    """Whether the member takes a transaction and a compaction, on which some values fail only later."""
    etcdctl: list[Word] = [
        etcd_folder(series) / "etcdctl",
        f"--endpoints=https://{ADDRESS}:2379",
        "--command-timeout=20s",
    ]
    tls = [f"--cacert={PKI}/ca.crt", f"--cert={PKI}/peer.crt", f"--key={PKI}/peer.key"]
    written = run(*etcdctl, *tls, "txn", stdin="\nput a 1\n\n\n", status=None)
    return written.status == 0 and run(*etcdctl, *tls, "compaction", "--physical", "2", status=None).status == 0


def etcd_fault(series: str, manifest: str, more: list[str], more_variables: dict[str, str], works: bool = False) -> str:
    """Why etcd does not become ready with this pod, and if `works` serve, or ""."""
    container = configs.container_of(manifest)
    for volume in yaml.safe_load(manifest)["spec"]["volumes"]:
        if volume["hostPath"].get("type") == "DirectoryOrCreate":
            Path(volume["hostPath"]["path"]).mkdir(parents=True, exist_ok=True)
    variables = {each["name"]: each.get("value", "") for each in container.get("env", [])} | more_variables
    probe = container["readinessProbe"]["httpGet"]
    with open(WORK / "etcd.log", "w+", errors="replace") as log:
        etcd = subprocess.Popen(
            [etcd_folder(series) / "etcd", *container["command"][1:], *more],
            env=variables,
            cwd=WORK,
            stdout=log,
            stderr=log,
        )
        deadline, ready = time.monotonic() + 30, False
        while etcd.poll() is None and time.monotonic() < deadline and not ready:
            time.sleep(0.05)
            ready = is_ready(probe["host"], container["ports"][0]["containerPort"], probe["path"])
        if ready and (more or more_variables):
            # etcd can answer its probe just before it exits on a listener's key pair.
            with contextlib.suppress(subprocess.TimeoutExpired):
                etcd.wait(5)
                ready = False
        ready = ready and (not works or serves(series))
        etcd.kill()
        etcd.wait()
        log.seek(0)
        lines = log.read().splitlines() or [""]
    causes = [line for line in lines if re.search(r"panic|fatal| C \| |invalid value", line)]
    return "" if ready else "not ready: " + (causes or lines[-1:])[0][:300]


def confirm(series: str, drawn: Draw, message: str) -> bool:
    """Whether real etcd fails when it is given the flags that a refusal names, over the defaults."""
    named = [
        each
        for each in drawn.settings
        if re.search(rf"(?<![\w-])({re.escape(each.name)}|{each.variable()})(?![\w-])", message)
        or each.name in ("name", "heartbeat-interval")
        or (each.name == "feature-gates" and "feature gate" in message)
    ]
    named.sort(key=lambda each: LAYERS.index(each.layer))
    final = {each.name: each.value.replace("{node.ip}", ADDRESS).replace("{node.name}", "cp1") for each in named}
    # A refusal may name a flag as it was translated, or as it follows from another.
    final |= {name: value for name, value in re.findall(r" ([a-z-]+)=(\S+)(?= )", message) if name in TYPES}
    final |= {"initial-advertise-peer-urls": urls for urls in re.findall(r"but it advertises (\S+)", message)}
    plain = Draw(drawn.tag).write(WORK)
    run(ETCDBOOT, "init", "phase", "certs", "all", *plain)
    pod = yaml.safe_load(run(ETCDBOOT, "init", "--dry-run", *plain).out)
    command = pod["spec"]["containers"][0]["command"]
    command[:] = [word for word in command if word[2:].partition("=")[0] not in final]
    variables = {each.variable(): each.value for each in named if each.is_variable and "[P5]" in message}
    return bool(
        etcd_fault(
            series, yaml.safe_dump(pod), [f"--{name}={value}" for name, value in final.items() if value], variables
        )
    )


def clear_host() -> None:
    for leftover in [*Path("/var/lib").iterdir(), *Path("/etc/kubernetes").iterdir(), *Path("/srv").glob("[!r]*")]:
        shutil.rmtree(leftover)
    WORK.mkdir()


def judge_edges(series: str, index: int) -> dict[str, object]:
    """Gives each flag its edge value of this index, and etcd all that etcdboot does not refuse, at once."""
    clear_host()
    drawn = Draw(image_tag(series))
    for name in flags_in(drawn.tag):
        for value in EDGES_BY_NAME.get(name, EDGES.get(TYPES[name], []))[index : index + 1]:
            drawn.settings.append(Setting("node", name, value, False))
    record: dict[str, object] = {"edge": index, "etcd": series}
    while (
        result := run(ETCDBOOT, "init", "phase", "etcd", "local", "--dry-run", *drawn.write(WORK), status=None)
    ).status:
        errors = "\n".join(re.findall(r"^error: .*", result.err, re.M))
        kept = [each for each in drawn.settings if each.name.removeprefix("experimental-") not in errors]
        if kept == drawn.settings:
            return record | {"verdict": "unexplained", "why": result.err}
        drawn.settings = kept
    run(ETCDBOOT, "init", "phase", "certs", "all", *drawn.write(WORK))
    fault = etcd_fault(series, result.out, [], {}, works=True)
    taken = {each.name: each.value for each in drawn.settings}
    return record | {"verdict": "broken" if fault else "accepted", "why": fault, "draw": taken}


def judge(seed: int) -> dict[str, object]:
    series = TESTED_SERIES[seed % len(TESTED_SERIES)]
    drawn = draw(seed, image_tag(series))
    clear_host()
    arguments = drawn.write(WORK)
    result = run(ETCDBOOT, "init", "phase", "etcd", "local", "--dry-run", *arguments, status=None)
    record: dict[str, object] = {"seed": seed, "etcd": series, "draw": [vars(each) for each in drawn.settings]}
    if result.status == 0:
        run(ETCDBOOT, "init", "phase", "certs", "all", *arguments)
        fault = etcd_fault(series, result.out, [], {})
        return record | {"verdict": "broken" if fault else "accepted", "why": fault}
    errors = re.findall(r"^error: (.*)$", result.err, re.M)
    rules = [re.search(r"\[(\w+)\]$", error) for error in errors]
    if result.status != 3 or not errors or not all(rules):
        return record | {"verdict": "unexplained", "why": result.err}
    if any(rule and rule[1] in POLICIES for rule in rules):
        return record | {"verdict": "refused by policy", "why": errors}
    confirmed = any(confirm(series, drawn, error) for error in errors)
    return record | {"verdict": "refused by rule" if confirmed else "unconfirmed", "why": errors}


if __name__ == "__main__" and sys.argv[1] == "edges":
    for each_series in TESTED_SERIES:
        for each_index in range(len(EDGES["int"])):
            print(json.dumps(judge_edges(each_series, each_index)), flush=True)
elif __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for each_seed in range(first, first + count):
        print(json.dumps(judge(each_seed)), flush=True)
