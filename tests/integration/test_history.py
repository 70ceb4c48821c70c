"""One member's history never fills its database, and is kept for as long as that allows."""
import json

import pytest
from support.programs import ETCDBOOT

pytestmark = pytest.mark.needs("root", "etcd", "faketime")
QUOTA = {"quota-backend-bytes": "30000000"}


def put(host):
    return json.loads(host.ask("put", "small", "value", "-w", "json").out)["header"]["revision"]


def has_revision(host, revision):
    return host.ask("get", "small", "--rev", str(revision), status=None).status == 0


def rewrite(host, megabytes, status=0):
    """How commits fall changes the size of the file by many values, so each is small beside the quota."""
    command = host.etcdctl_line()
    script = f"for n in $(seq {5 * megabytes}); do head -c 200000 /dev/urandom | {command} put large; done"
    return host.run("sh", "-ec", script, status=status)


def pass_at(host, offset):
    return host.run("faketime", "-f", offset, ETCDBOOT, "maintain", "-o", "json").json()["done"]


def test_one_key_is_rewritten_past_the_quota_and_young_history_stays_while_there_is_room(sandbox, series):
    sandbox.found(QUOTA, series)
    sandbox.boot("maintain")
    first = put(sandbox)
    rewrite(sandbox, 4)
    sandbox.boot("maintain")
    assert has_revision(sandbox, first)
    for _ in range(10):
        rewrite(sandbox, 9)
        sandbox.boot("maintain")
    assert not has_revision(sandbox, first)


def test_a_pass_frees_a_database_that_has_filled_between_two(sandbox, series):
    sandbox.found(QUOTA, series)
    rewrite(sandbox, 40, status=1).expect(1, "space exceeded")
    assert sandbox.boot("maintain", "-o", "json").json()["done"] == ["compaction", "defrag"]
    rewrite(sandbox, 9)
    assert sandbox.boot("status", "-o", "json").json()["healthy"]


def test_history_goes_at_eight_hours(sandbox):
    sandbox.found()
    old, last_old = put(sandbox), put(sandbox)
    sandbox.boot("maintain")
    young = put(sandbox)
    put(sandbox)
    assert pass_at(sandbox, "+7h") == [] and has_revision(sandbox, old)
    assert pass_at(sandbox, "+9h") == ["compaction"] and pass_at(sandbox, "+9h") == []
    assert not has_revision(sandbox, last_old - 1) and has_revision(sandbox, young)


@pytest.mark.parametrize("other", ["retention", "API server"])
def test_history_is_left_to_whoever_else_compacts(sandbox, other):
    sandbox.found({**QUOTA, **({"auto-compaction-retention": "0"} if other == "retention" else {})})
    first = put(sandbox)
    sandbox.boot("maintain")
    rewrite(sandbox, 15)
    sandbox.ask("put", "compact_rev_key" if other == "API server" else "other", "1")
    assert "compaction" not in pass_at(sandbox, "+9h") and has_revision(sandbox, first)
    # By now the API server has been silent for an hour.
    assert ("compaction" in pass_at(sandbox, "+10h")) == (other == "API server")


def test_defrag_asks_before_it_destroys_history(sandbox):
    sandbox.found()
    first, _ = put(sandbox), put(sandbox)
    sandbox.boot("defrag", "--compact", status=2).expect(2, "destroys every earlier value")
    assert has_revision(sandbox, first)
    sandbox.boot("defrag", "--compact", "--force")
    assert not has_revision(sandbox, first)


def test_a_compaction_does_not_wait_for_a_writer_to_stop(sandbox):
    sandbox.found()
    command = sandbox.etcdctl_line()
    write = f"while [ ! -e stop ]; do head -c 100000 /dev/urandom | {command} put large >/dev/null; done"
    defrag = f"{ETCDBOOT} defrag --compact --force"
    said = sandbox.run("sh", "-c", f"{write} & {defrag}; status=$?; touch stop; wait; exit $status").err
    assert "dropped the history" in said and "waiting for the compaction" not in said
