// How two copies of the data compare, and what is chosen by that.
#include "lib/cluster/history.hpp"

#include "lib/cluster/stored_config.hpp"
#include "lib/doc/json.hpp"
#include "phases/checks/histories.hpp"
#include "phases/checks/latest.hpp"
#include "phases/restore/plan_config.hpp"
#include "phases/views/node.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

using cluster::History;
using cluster::Relation;

std::time_t at_hour(int hour) { return some_day + std::time_t{3600} * hour; }

History founded(etcd::Id cluster_id, const char* mark = "a") { return {backup::HistoryName::of(cluster_id, mark)}; }

// From revision 50 of its parent.
History forked(const History& parent, etcd::Id cluster_id, int hour, bool is_in_place = true) {
  auto child = parent.child({.revision = 50, .time = at_hour(hour), .is_in_place = is_in_place});
  child.name = {cluster_id, parent.name.founding};
  return child;
}

std::vector<etcd::Member> voters(const std::vector<etcd::Id>& ids) {
  std::vector<etcd::Member> members;
  members.reserve(ids.size());
  for (const auto id : ids) members.push_back({id, "", peer_urls_of(id)});
  return members;
}

struct Saved {
  History history;
  int hour;
  bool is_signed = true;
};

// The cluster id and the hour of the latest, with a "?" if it asks first; or else the id of the error.
std::string latest_of(const std::vector<Saved>& all, phases::LatestRequest request = {}) {
  phases::StoreView store{"/b", {}};
  for (const auto& each : all) store.snapshots.push_back({at_hour(each.hour), each.history.name});
  request.now = at_hour(24);
  const auto open = [&](const backup::Snapshot& snapshot) {
    const auto* saved = first_where(all, [&](const Saved& each) { return at_hour(each.hour) == snapshot.time; });
    return phases::OpenedSnapshot{saved->history, 50, Fact::known(saved->is_signed)};
  };
  try {
    auto latest = phases::choose_latest(store, request);
    for (; latest.must_be_opened; latest = phases::choose_latest(store, request))
      request.opened[latest.snapshot.name()] = open(latest.snapshot);
    return etcd::to_string(latest.snapshot.history.cluster_id) + " at " +
           std::to_string((latest.snapshot.time - some_day) / 3600) + (latest.question.empty() ? "" : "?");
  } catch (const Error& error) {
    return name_of(error.id());
  }
}

}  // namespace

TEST_CASE("within one history, a copy is behind if it lacks a voter, and a rival if it also has a leader") {
  const cluster::Copy alone{.history = founded(1), .members = voters({1})};
  cluster::Copy grown{.history = founded(1), .members = voters({1, 2, 3}), .leader = 2};
  CHECK(cluster::compare(alone, grown) == Relation::behind);
  CHECK(cluster::compare(grown, alone) == Relation::same);
  auto serving = alone;
  serving.leader = 1;
  CHECK(cluster::compare(serving, grown) == Relation::rival);
  CHECK(cluster::compare(grown, serving) == Relation::rival);
  grown.members[1].is_learner = grown.members[2].is_learner = true;
  CHECK(cluster::compare(alone, grown) == Relation::same);
}

TEST_CASE("a parent is a rival once it could write after the fork") {
  const cluster::Copy grandchild{forked(forked(founded(1), 2, 5), 3, 9)};
  const auto parent = [](std::uint64_t revision, int live_at) {
    return cluster::Copy{founded(1), revision, at_hour(live_at)};
  };
  CHECK(cluster::compare(parent(70, 4), grandchild) == Relation::parent);
  CHECK(cluster::compare(grandchild, parent(70, 4)) == Relation::child);
  CHECK(cluster::compare(parent(50, 6), grandchild) == Relation::parent);
  for (const std::uint64_t revision : {0U, 51U}) {
    CHECK(cluster::compare(parent(revision, 6), grandchild) == Relation::rival);
    CHECK(cluster::compare(grandchild, parent(revision, 6)) == Relation::rival);
  }
}

TEST_CASE("two children are rivals, unless one was restored in the other's place") {
  const auto first = forked(founded(1), 2, 5);
  auto second = forked(founded(1), 3, 9);
  CHECK(cluster::compare({first}, {second}) == Relation::rival);
  second.replace(first.child({.time = at_hour(9), .is_in_place = true}).predecessors());
  CHECK(second.replaced.size() == 1);
  CHECK(cluster::compare({first, 70, at_hour(8)}, {second}) == Relation::parent);
  CHECK(cluster::compare({first, 70, at_hour(8)}, {forked(second, 4, 12)}) == Relation::parent);
  CHECK(cluster::compare({first, 70, at_hour(10)}, {second}) == Relation::rival);
  CHECK(latest_of({{founded(1), 4}, {first, 8}, {second, 10}}) == "3 at 10");
}

TEST_CASE("another founding is a stranger under any id, and what has no record is unknown") {
  CHECK(cluster::compare({founded(1)}, {founded(1, "b")}) == Relation::stranger);
  CHECK(cluster::compare({founded(1, "b")}, {forked(founded(1), 2, 5)}) == Relation::stranger);
  CHECK(cluster::compare({founded(1)}, {founded(2)}) == Relation::unknown);
  CHECK(cluster::compare({}, {}) == Relation::unknown);
}

TEST_CASE("a record that came with a snapshot, or is damaged, is not this cluster's") {
  const auto record = doc::to_json(forked(founded(1), 2, 5).to_json());
  CHECK(History::of(2, "", record).forks.size() == 1);
  CHECK(History::of(3, "", record).forks.empty());
  CHECK(History::of(2, "", record.substr(1)).forks.empty());
}

TEST_CASE("a second copy is a fault on both sides") {
  const cluster::Copy old{founded(1), 70, at_hour(4)};
  const cluster::Copy recovered{forked(founded(1), 2, 5)};
  const auto told_at = [](const cluster::Copy& own, const cluster::Copy& other) {
    return told(phases::check_against(own, {other, peer_urls_of(2)}));
  };
  CHECK(told_at(recovered, old).starts_with("OldMember"));
  CHECK(told_at(old, recovered).starts_with("Superseded"));
  const cluster::Copy writing{founded(1), 70, at_hour(6)};
  CHECK(told_at(recovered, writing).starts_with("TwoClusters"));
  CHECK(told_at(writing, recovered).starts_with("TwoClusters"));
  CHECK(told_at(recovered, {founded(9, "b")}).empty());
}

TEST_CASE("the latest on a node is its own history's, unless a child has taken over") {
  const auto own = founded(1);
  const phases::LatestRequest member{.own = own, .seen_at = at_hour(3), .is_member = true};
  CHECK(latest_of({{own, 1}, {own, 2}, {founded(7, "b"), 9}}, member) == "1 at 2");
  CHECK(latest_of({{own, 2}, {forked(own, 2, 5), 6}}, member) == "2 at 6");
  CHECK(latest_of({{own, 2}, {forked(own, 2, 5, false), 6}}, member) == "2 at 6?");
  CHECK(latest_of({{own, 2}, {own, 7}, {forked(own, 2, 5, false), 8}}, member) == "1 at 7");
  CHECK(latest_of({{own, 2}, {forked(own, 2, 5), 6}, {forked(own, 3, 7), 8}}, member) == "WhichHistory");
  CHECK(latest_of({{own, 2}, {founded(2), 6}}, member) == "WhichHistory");
  CHECK(latest_of({{founded(7, "b"), 9}}, member) == "WhichHistory");
  CHECK(latest_of({{own, 2}}, {.own = forked(own, 2, 5), .is_member = true}) == "1 at 2");
  CHECK(latest_of({{own, 6}}, {.own = forked(own, 2, 5), .is_member = true}) == "WhichHistory");
}

TEST_CASE("a node knows the parent of a history that it has begun and never seen running") {
  const TemporaryRoot root;
  const auto parent = founded(1);
  phases::NodeView node;
  node.state.begun = forked(parent, 2, 5);
  node::save_state(root.files, node.state);
  node.state = node::load_state(root.files);
  node.identity.cluster_id = 2;
  CHECK(latest_of({{parent, 2}}, {.own = node.history(), .is_member = true}) == "1 at 2");
  // It has since joined another cluster.
  node.identity.cluster_id = 3;
  CHECK(node.history().forks.empty());
}

TEST_CASE("the latest elsewhere is the end of the one line that the CA has signed") {
  const auto parent = founded(0xa1);
  const auto child = forked(parent, 0xb2, 5);
  CHECK(latest_of({{parent, 2}, {child, 6}, {founded(7, "b"), 9, false}}) == "b2 at 6");
  CHECK(latest_of({{parent, 2}, {founded(7, "b"), 9}}) == "WhichHistory");
  CHECK(latest_of({{child, 6}, {parent, 7}}) == "WhichHistory");
  CHECK(latest_of({{child, 6}, {parent, 7}}, {.wanted = "B2"}) == "b2 at 6");
  CHECK(latest_of({{child, 6}, {parent, 7}}, {.wanted = "c"}) == "WhichHistory");
  CHECK(latest_of({{parent, 2, false}}) == "WhichHistory");
  CHECK(latest_of({}) == "NoSnapshot");
  CHECK(latest_of({{parent, 1}, {parent, 900}}) == "Clock");
}

TEST_CASE("a restore keeps the backup settings that the node saw last") {
  phases::NodeView node;
  node.state.stored_config = cluster_with("backup: {to: /old, recipients: [age1example]}");
  node.last_seen.backup = cluster_with("backup: {to: /new}");
  node.last_seen.upload_order = 2;
  phases::RestorePlan plan;
  phases::SnapshotView snapshot;
  snapshot.contents.values[cluster::config_key] = "";
  const auto config = phases::config_for_restore(node, {}, snapshot, "", plan);
  CHECK_HAS(config, "/new");
  CHECK_HAS(config, "age1example");
}

TEST_CASE("a sealed member can neither found a cluster nor find its own") {
  const auto seal_of = [](const std::string& name, const std::string& value) {
    const auto args = "extraArgs: [{name: " + name + ", value: '" + value + "'}]";
    const auto member = Rendered(cluster_with(args)).plan.member();
    CHECK_FALSE(member.is_sealed());
    std::string changes;
    for (const auto& [flag, changed] : member.seal()) changes.append(flag).append("=").append(changed).append(" ");
    return changes;
  };
  CHECK(seal_of("initial-cluster", "cp1=https://192.0.2.1:2380,cp2=https://192.0.2.2:2380") ==
        "initial-cluster-state=existing initial-cluster=cp1=https://192.0.2.1:2380 ");
  CHECK(seal_of("discovery-srv", "example.com") ==
        "initial-cluster-state=existing discovery-srv-name=etcdboot-sealed ");
  for (const std::string name : {"", "prod"}) {
    const auto sealed = flags::sealed_srv_name(name);
    CHECK((sealed != name && flags::sealed_srv_name(sealed) == sealed && flags::unsealed_srv_name(sealed) == name));
  }
}

}  // namespace etcdboot::test
