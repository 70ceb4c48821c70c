#include "tests/simulation/contract.hpp"

#include <fmt/core.h>

#include "lib/etcd/live.hpp"
#include "lib/etcd/peer.hpp"
#include "lib/etcd/storage.hpp"

namespace etcdboot::sim {
namespace {

using etcd::Cause;

/// Nothing if the call succeeds.
template <class Call>
std::optional<Cause> cause_of(Call call) {
  try {
    call();
    return std::nullopt;
  } catch (const etcd::Failure& failure) {
    return failure.cause();
  }
}

class Contract {
 public:
  Contract(Rig& rig, const net::Network& network, host::Disk& disk)
      : rig_(rig), network_(network), files_(disk, "", all_permissions), client_(network, {rig.client_url(0)}, {}) {}

  bool check() {
    try {
      founding();
      learners();
      keys_and_leases();
      history();
      versions();
      alarms();
      wiped_member();
      lost_quorum();
      forced_cluster();
    } catch (const Error& error) {
      expect(false, error.what());
    }
    fmt::print("{} checks, {} failed\n", checks_, failures_);
    return failures_ == 0;
  }

 private:
  void expect(bool holds, const std::string& what) {
    ++checks_;
    if (holds) return;
    ++failures_;
    fmt::print("FAILED: {}\n", what);
  }

  template <class Test>
  bool soon(Test test) {
    return poll_until(network_.clock, 30s, test, 100ms);
  }
  template <class Call>
  bool soon_succeeds(Call call) {
    return soon([&] { return !cause_of(call); });
  }

  etcd::PeerAnswer ask_peer(std::size_t member) { return etcd::ask_peer(network_, rig_.peer_url(member), {}); }
  bool is_in_quorum() { return etcd::is_in_quorum(network_, rig_.peer_url(0), {}).is_yes(); }
  bool is_heard(etcd::Id member) {
    return contains(client_.responding_members().value_or(std::vector<etcd::Id>()), member);
  }
  std::string wal_dir(std::size_t member) { return rig_.data_dir(member) + "/member/wal"; }

  void founding() {
    rig_.start(0, 3, Rig::Start::founder);
    expect(soon([&] { return ask_peer(0).list.members.size() == 3; }), "a lone founder lists all on its peer port");
    const auto list = ask_peer(0).list;
    expect(std::ranges::none_of(list.members, &etcd::Member::has_started), "none has started before the cluster forms");
    expect(cause_of([&] { client_.status(); }).has_value(), "a lone founder serves no client");
    expect(!is_in_quorum(), "a lone founder is in no quorum");
    expect(etcd::read_wal(files_, wal_dir(0)).kind == etcd::Wal::Kind::written, "a founder's WAL has entries");
    rig_.start(1, 3, Rig::Start::founder);
    rig_.start(2, 3, Rig::Start::founder);
    expect(soon_succeeds([&] { client_.get("key"); }) && is_in_quorum(), "three founders form a cluster");
    cluster_id_ = client_.status().cluster_id;
    expect(cluster_id_ == list.cluster_id, "both ports give the same cluster id");
  }

  void learners() {
    etcd::Id id = 0;
    const auto add = [&] { id = client_.add_learner({rig_.peer_url(3)}); };
    const auto promote = [&] { client_.promote(id); };
    const auto remove = [&] { client_.remove(id); };
    expect(cause_of(add) == Cause::unhealthy, "no member is added just after a voter connects");
    expect(soon_succeeds(add), "a learner is added a little later");
    expect(cause_of(add) == Cause::already_exists, "a peer URL is added only once");
    expect(cause_of([&] {
             client_.add_learner({{"http", rig_.host(3), 2390}});
           }) == Cause::too_many_learners,
           "there is one learner at most");
    expect(cause_of(promote) == Cause::not_in_sync, "a learner that never started is not promoted");
    rig_.start(3, 4, Rig::Start::joiner);
    auto learner = client_.at({rig_.client_url(3)});
    expect(soon_succeeds([&] { learner.status(); }) && learner.status().is_learner, "a learner gives its status");
    expect(cause_of([&] { learner.get("key"); }).has_value(), "a learner serves no linearizable read");
    expect(!cause_of([&] { learner.last_known_value("key"); }), "a learner serves a serializable read");
    network_.clock.pause(1s);
    rig_.kill(3);
    network_.clock.pause(1s);
    expect(!cause_of(promote), "a learner that has died is promoted all the same");
    expect(cause_of(promote) == Cause::already_voter, "a voter is not promoted");
    expect(!cause_of(remove), "a dead voter is removed at once");
    expect(cause_of(remove) == Cause::not_found, "a member is removed only once");
    rig_.start(3, 4, Rig::Start::joiner);
    expect(soon([&] { return !rig_.is_running(3); }), "a removed member exits");
  }

  void keys_and_leases() {
    const auto before = etcd::wal_fingerprint(files_, wal_dir(0));
    expect(client_.put_if("key", 0, "value"), "a new key has revision 0");
    expect(!client_.put_if("key", 0, "other") && client_.get("key").value == "value", "a stale revision is refused");
    expect(etcd::wal_fingerprint(files_, wal_dir(0)) != before, "a write changes the WAL");
    const auto lease = client_.grant_lease(2s);
    client_.put_if("lock", 0, "held", lease);
    expect(client_.get("lock").lease == lease && client_.renew_lease(lease), "a key has its lease");
    expect(soon([&] { return client_.get("lock").revision == 0; }), "a key ends with its lease");
    expect(!client_.renew_lease(lease), "a lease that has ended is not renewed");
    expect(cause_of([&] { client_.revoke_lease(lease); }) == Cause::not_found, "nor is it revoked");
  }

  void versions() {
    const auto own = flags::Version::parse(client_.status().version).value_or(flags::Version());
    const auto are_at = [&](int minor) {
      const auto told = etcd::versions_at(network_, rig_.peer_url(1), {});
      return told.cluster == flags::Version{minor} && told.storage == (own.minor >= 6 ? told.cluster : std::nullopt);
    };
    const auto is_enabled = [&] { return etcd::is_downgrade_enabled(network_, rig_.peer_url(0), {}).is_yes(); };
    expect(soon([&] { return are_at(own.minor); }) && !is_enabled(), "the versions are those of the members");
    if (own.minor < 6) return;
    expect(cause_of([&] { client_.enable_downgrade({own.minor - 2}); }).has_value(), "a downgrade skips no minor");
    client_.enable_downgrade({own.minor - 1});
    expect(is_enabled() && client_.status().downgrade_target == flags::Version{own.minor - 1},
           "both ports show a downgrade");
    expect(soon([&] { return are_at(own.minor - 1); }), "it lowers the cluster and storage versions");
    client_.cancel_downgrade();
    expect(!is_enabled() && soon([&] { return are_at(own.minor); }), "they rise again once it is cancelled");
  }

  void alarms() {
    const auto member = client_.status().member_id;
    const auto http = network_.transport.client({});
    for (const auto& [type, cause] : {std::pair(1U, Cause::no_space), std::pair(2U, Cause::corrupt)}) {
      net::grpc_call(*http, {rig_.client_url(0).str() + "/etcdserverpb.Maintenance/Alarm"},
                     net::MessageWriter().number(1, 1).number(2, member).number(3, type));
      expect(client_.alarms().size() == 1, "an alarm is listed");
      expect(cause_of([&] { client_.grant_lease(20s); }) == cause, "under an alarm there is no lease");
      expect(!cause_of([&] { client_.get("key"); }), "under an alarm a read works");
      expect(cause_of([&] { client_.erase("lock"); }).has_value() == (cause == Cause::corrupt),
             "a delete works under NOSPACE, and not under CORRUPT");
      client_.clear({member, type});
    }
  }

  // A leader that has never heard from the member would simply send it the whole log.
  void wiped_member() {
    const auto own = client_.status();
    for (const std::size_t other : {1U, 2U}) {
      auto client = client_.at({rig_.client_url(other)});
      if (client.status().member_id == own.leader) client.move_leader(own.member_id);
    }
    client_.put_if("other", 0, "value");
    const auto third = client_.at({rig_.client_url(2)}).status().member_id;
    expect(soon([&] { return is_heard(third); }), "a leader's metrics show that it hears from a follower");
    network_.clock.pause(500ms);
    rig_.kill(2);
    expect(soon([&] { return !is_heard(third); }), "and that it no longer does from a dead one");
    rig_.wipe(2);
    rig_.start(2, 3, Rig::Start::founder);
    expect(soon([&] { return !rig_.is_running(2); }), "a wiped founder exits beside peers that know it");
    expect(etcd::read_wal(files_, wal_dir(2)).kind == etcd::Wal::Kind::none, "and writes no WAL");
    rig_.start(2, 0, Rig::Start::joiner);
    expect(soon([&] { return !rig_.is_running(2); }), "a wiped member that lists only itself exits");
    expect(etcd::read_wal(files_, wal_dir(2)).kind == etcd::Wal::Kind::none, "and writes no WAL either");
    rig_.start(2, 3, Rig::Start::joiner);
    expect(soon([&] { return !rig_.is_running(2); }), "a wiped member that lists its peers panics");
    expect(etcd::read_wal(files_, wal_dir(2)).kind == etcd::Wal::Kind::blank, "and leaves a blank WAL");
  }

  void lost_quorum() {
    rig_.kill(1);
    expect(soon([&] { return client_.status().leader == 0; }), "a leader without a quorum steps down");
    expect(cause_of([&] { client_.get("key"); }) == Cause::no_leader, "without a leader there is no read");
    expect(client_.last_known_value("key").value == "value", "but for a serializable one");
    expect(client_.last_known_members().members.size() == 3, "without a quorum the client port lists the members");
    expect(ask_peer(0).list.members.size() == 3, "and so does the peer port");
    expect(etcd::revision_of_peer(network_, rig_.peer_url(0), {}) == client_.status().revision,
           "the peer port tells the revision without a quorum");
    expect(!is_in_quorum(), "the peer port's linearizable read does not succeed");
  }

  void history() {
    client_.put_if({{"past/a", 0, "1"}, {"past/b", 0, "2"}});
    const auto before = client_.get("past/a").read_at;
    expect(!client_.put_if({{"past/c", 0, "3"}, {"past/b", 0, "4"}}), "one guard that fails stops all puts");
    client_.erase("past/a");
    client_.put_if("past/c", 0, "5");
    std::string told;
    const auto tell = [&](const etcd::Change& each) {
      told.append(each.key()).append(each.is_delete ? "-" : each.value());
    };
    const auto changes_after = [&](std::uint64_t revision) {
      told.clear();
      return cause_of([&] { etcd::read_changes(client_, revision, before + 2, 5s, tell); });
    };
    expect(!changes_after(before) && told == "past/a-past/c5", "a watch tells the changes of the past");
    told.clear();
    etcd::scan_keys(client_, etcd::KeyPatterns({"past/"}), before, tell);
    expect(told == "past/a1past/b2", "a key that is deleted can be read at an earlier revision");
    client_.compact(before + 1, 5s);
    expect(etcd::oldest_revision(client_, before + 2) == before + 1, "the revision of a compaction can still be read");
    expect(changes_after(before) == Cause::compacted, "a watch from before it is cancelled");
    expect(!changes_after(before + 1) && told == "past/c5", "a watch from it has all that follows");
    expect(client_.lease_life(client_.grant_lease(90s)) == 90 && client_.lease_life(1) == 0, "a lease tells its life");
    expect(!client_.auth_status().is_on, "authentication is off");
  }

  void forced_cluster() {
    rig_.kill(0);
    rig_.start(0, 3, Rig::Start::forcing);
    expect(soon_succeeds([&] { client_.get("key"); }), "force-new-cluster gives a quorum");
    expect(client_.members().members.size() == 1 && client_.get("key").value == "value", "of one, with its data");
    expect(client_.status().cluster_id == cluster_id_, "and with the old cluster id");
    rig_.start(1, 3, Rig::Start::joiner);
    expect(soon([&] { return !rig_.is_running(1); }), "a former member that reaches it exits");
  }

  Rig& rig_;
  net::Network network_;
  host::Files files_;
  etcd::Client client_;
  etcd::Id cluster_id_ = 0;
  int checks_ = 0;
  int failures_ = 0;
};

}  // namespace

bool check_contract(Rig& rig, const net::Network& network, host::Disk& disk) {
  return Contract(rig, network, disk).check();
}

}  // namespace etcdboot::sim
