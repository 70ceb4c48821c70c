"""The cluster's lock: who takes it, how long they wait, and what they decide once they have it."""
import signal
import time

from support import configs
from support.clusters import Writer, grow, join_words, lock_held
from support.hosts import MANIFEST, Job, at_once, eventually


def test_each_command_gives_up_on_a_lock_that_stays_held(hosts):
    first, second, third = grow(hosts(3), 2)
    commands = [
        (first, ["apply", "--force", "--etcd-arg", "max-wals=9"]),
        (first, ["defrag", "--force"]),
        (first, ["member", "remove", "node2"]),
        (second, ["reset", "--force"]),
        (third, join_words(first, third)),
    ]
    before = first.fingerprint(), second.etcd_process()
    with lock_held(first):
        for node, words in commands:
            # Without the outer limit, a wait that has no deadline would hang the test.
            waited = node.run("timeout", "60", "etcdboot", *words, "--timeout", "2s", "-o", "json", status=2)
            assert "a long apply" in waited.error("LockTimeout")["message"]
    assert (first.fingerprint(), second.etcd_process()) == before
    assert first.voters() == ["node1", "node2"] and not third.has(MANIFEST)
    assert first.changes("defrag", "--force")


def test_unfinished_work_waits_for_the_lock_before_it_restarts_a_member_that_is_down(hosts):
    first, _, third = grow(hosts(3), 3)
    third.cut_short(f"wrote {MANIFEST}", "apply", "--force", *configs.FORKED)
    eventually("the old etcd to stop", lambda: not third.etcd_process())
    with lock_held(first):
        start = Job(third, ["etcdboot", "member", "start"])
        start.await_saying("waiting for the cluster's lock")
        assert "fork-only" in third.flags()
    start.finish()
    assert "fork-only" not in third.flags() and first.status()["healthy"]


def test_a_local_reset_of_a_voter_waits_for_the_lock_but_does_not_need_it(hosts):
    first, second, third = grow(hosts(3), 3)
    with lock_held(first):
        reset = third.start("reset", "--local", "--force", "--timeout", "10s")
        reset.await_saying("waiting for the cluster's lock")
        assert third.has(MANIFEST)
        reset.finish()
    assert not third.has(MANIFEST) and not third.etcd_process()
    assert sorted(second.members()) == ["node1", "node2", "node3"]


def test_a_move_that_begins_without_quorum_waits_for_the_lock_once_there_is_one(hosts):
    first, second = grow(hosts(2), 2)
    move = ["apply", "--force", "--advertise-address", "10.77.0.101"]
    with lock_held(second):
        first.sh("ip addr flush dev eth0; ip addr add 10.77.0.101/24 dev eth0; echo 10.77.0.101 >/run/testnet/ip")
        first.ip = "10.77.0.101"
        # It first waits this long for the lock's holder to bring the quorum back.
        job = first.start(*move, "--timeout", "30s")
        job.await_saying("with no lock")
        job.await_saying("waiting for the cluster's lock")
        job.signal(signal.SIGKILL)
        job.finish(None)
        rerun = first.start(*move)
        rerun.await_saying("waiting for the cluster's lock")
        assert second.members()["node1"]["peerURLs"] == ["https://10.77.0.1:2380"]
    rerun.finish()
    assert second.members()["node1"]["peerURLs"] == ["https://10.77.0.101:2380"]


def test_apply_decides_once_it_has_the_lock(hosts):
    first, second = grow(hosts(2), 2)
    with Writer(first):
        with lock_held(first):
            job = second.start("apply", "--force", "--etcd-arg", "max-wals=9")
            job.await_saying("a long apply")
            first.boot("config", "upload", "--etcd-arg", "max-txn-ops=300")
        job.finish()
        assert {"--max-wals=9", "--max-txn-ops=300"} <= set(second.running_flags())

        manifest = second.read(MANIFEST)
        with lock_held(first):
            job = second.start("apply", "--force", "--etcd-arg", "max-wals=8", "-o", "json")
            job.await_saying("a long apply")
            second_id = first.member_id("node2")
            # etcd refuses a removal for 5 s after a member has connected.
            eventually("the removal", lambda: first.etcdctl("member", "remove", second_id, status=None))
        job.finish(2).error("NotAMember")
        assert second.read(MANIFEST) == manifest


def test_two_voters_apply_at_once_or_one_during_the_others_restart(hosts):
    nodes = first, second = grow(hosts(2), 2)
    apply = ["apply", "--force", "--etcd-arg"]
    with Writer(first):
        assert at_once(*[lambda node=node: node.changes(*apply, "max-wals=9") for node in nodes]) == [True, True]
        assert all("--max-wals=9" in node.running_flags() for node in nodes)
        process = first.etcd_process()
        slow = first.start(*apply, "max-wals=8")
        first.sh(f"timeout 100 tail --pid={process} -s.02 -f /dev/null; systemctl stop kubelet")
        waiting = second.start(*apply, "max-wals=8")
        time.sleep(25)  # A slow restart, yet well within --timeout.
        first.net.start_kubelets(first)
        slow.finish()
        waiting.finish()
    assert all("--max-wals=8" in node.running_flags() for node in nodes)
