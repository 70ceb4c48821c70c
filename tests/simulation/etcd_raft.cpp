// Links, replication and elections between the fake etcd processes.
#include <fmt/core.h>

#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

std::pair<std::uint64_t, std::size_t> log_position(const Etcd& etcd) {
  return {etcd.log.empty() ? 0 : etcd.log.back()->term, etcd.log.size()};
}

// Founders by SRV name each other differently in their first entries.
bool is_same_entry(const Entry& a, const Entry& b) {
  return a.term == b.term && a.kind == b.kind && a.subject == b.subject;
}

void append_as_leader(Etcd& leader, Entry entry) {
  entry.term = leader.term;
  append_to_log(leader, std::make_shared<Entry>(std::move(entry)));
}

}  // namespace

void append_to_log(Etcd& etcd, std::shared_ptr<const Entry> entry) {
  append_entry(etcd.wal_file->content, etcd.log.size() + 1, *entry);
  etcd.log.push_back(std::move(entry));
}

const Etcd::Stream* Etcd::stream_to(const Etcd& other) const {
  return first_where(streams, [&](const Stream& stream) { return stream.to == other.process; });
}

// etcd reads its certificate and the revocation list anew for each connection, and its CAs only as it starts. Without a
// list that it is told to read, it takes nobody.
net::Tls Etcd::tls(const TlsFiles& files) const {
  const auto& disk = node->disk;
  const auto list = files.revocations.empty() ? Strings() : text::words(disk.content(files.revocations));
  const bool is_shut = !files.revocations.empty() && list.empty();
  return {is_shut ? "" : authorities.at(files.authority), disk.content(files.certificate), disk.content(files.key),
          true, list};
}

EtcdPointer Raft::find(int process) const {
  const auto* found = first_where(running_, [&](const EtcdPointer& etcd) { return etcd->process == process; });
  return found == nullptr ? nullptr : *found;
}

// etcd syncs its entries, and not a commit index that only rises. Its database is committed every 100 ms.
void Raft::lose_power(Etcd& etcd) {
  auto committed = etcd.committed;
  while (committed > 0 && etcd.log[committed - 1]->kind == Entry::Kind::write && world_.random.percent(60)) --committed;
  if (committed < etcd.committed) {
    ++world_.counts["a WAL's commit index lags"];
    append_hard_state(etcd.wal_file->content, etcd.term, committed);
  }
  const auto database = etcd.database->content;
  stop(etcd);
  if (world_.random.percent(40)) etcd.database->content = database;
}

void Raft::stop(Etcd& etcd) {
  if (!std::exchange(etcd.is_running, false)) return;
  etcd.database->content = database_bytes(etcd.state, etcd.committed);
  etcd.database->holder = 0;
  std::erase_if(running_, [&](const EtcdPointer& each) { return each.get() == &etcd; });
  reconnect();
}

void Raft::exit(Etcd& etcd, int status, const std::string& last_line) {
  if (!etcd.is_running) return;
  const auto on_exit = etcd.on_exit;
  stop(etcd);
  on_exit(status, last_line);
}

void Raft::leave(Etcd& etcd) {
  if (std::exchange(etcd.is_leaving, true)) return;
  world_.scheduler.after(1s, [this, process = etcd.process] {
    if (const auto removed = find(process))
      exit(*removed, 0, R"({"level":"warn","msg":"the member has been permanently removed from the cluster"})");
  });
}

bool Raft::are_linked(const Etcd& a, const Etcd& b) { return a.stream_to(b) != nullptr || b.stream_to(a) != nullptr; }

bool Raft::is_linked_for(const Etcd& etcd, Id member, Duration duration) const {
  const auto is_old = [&](const Etcd::Stream* stream) {
    return stream != nullptr && stream->since + duration <= world_.now();
  };
  return member == etcd.member_id || std::ranges::any_of(running_, [&](const EtcdPointer& other) {
           return other->member_id == member && (is_old(etcd.stream_to(*other)) || is_old(other->stream_to(etcd)));
         });
}

EtcdPointer Raft::leader_of(const Etcd& etcd) const {
  auto leader = find(etcd.leader);
  const bool is_heard =
      leader && leader->is_leader() && (etcd.is_leader() || are_linked(etcd, *leader)) && etcd.is_running;
  return is_heard && leader->state.find(etcd.member_id) != nullptr ? leader : nullptr;
}

bool Raft::has_quorum(const Etcd& leader) const {
  const auto followers = std::ranges::count_if(running_, [&](const EtcdPointer& etcd) {
    return etcd->leader == leader.process && leader.state.is_voter(etcd->member_id) &&
           (etcd.get() == &leader || are_linked(leader, *etcd));
  });
  return static_cast<std::size_t>(followers) >= leader.state.majority();
}

bool Raft::is_in_quorum(const Etcd& etcd) const {
  const auto leader = leader_of(etcd);
  return leader && has_quorum(*leader);
}

EtcdPointer Raft::serving_leader() const {
  const auto* found = first_where(running_, [&](const EtcdPointer& etcd) {
    return etcd->is_leader() && etcd->pod->restarts && is_in_quorum(*etcd) && !world_.invariants.has_ended(*etcd);
  });
  return found == nullptr ? nullptr : *found;
}

// A connection outlives the certificates that it was made with.
void Raft::connect(Etcd& etcd) {
  std::vector<Etcd::Stream> streams;
  for (const auto& member : etcd.known_members()) {
    if (member.id == etcd.member_id || etcd.is_leaving) continue;
    const auto& url = member.peer_urls.front();
    const auto* node = world_.reach(*etcd.node, url);
    const auto other = node == nullptr ? nullptr : world_.etcd_at(*node, url);
    if (!other || other->cluster_id != etcd.cluster_id) continue;
    const auto* old = etcd.stream_to(*other);
    if (old == nullptr && !dial(etcd, url)) continue;
    if (other->state.removed.contains(etcd.member_id)) {
      leave(etcd);
    } else if (other->member_id == member.id && !other->is_leaving) {
      streams.push_back(old != nullptr ? *old : Etcd::Stream{other->process, world_.now(), world_.random.next()});
    }
  }
  etcd.streams = std::move(streams);
}

void Raft::reconnect() {
  must_connect_ = true;
  world_.mark_change();
  advance();
}

void Raft::advance() {
  must_advance_ = true;
  if (std::exchange(is_advancing_, true)) return;
  while (std::exchange(must_advance_, false)) {
    const auto all = running_;
    if (std::exchange(must_connect_, false)) {
      for (const auto& etcd : all) connect(*etcd);
    }
    for (const auto& etcd : all) {
      if (etcd->is_running && etcd->is_leader()) replicate(*etcd);
    }
  }
  is_advancing_ = false;
  for (const auto& etcd : running_) watch_versions(*etcd);
  const auto is_adrift = [&](const EtcdPointer& etcd) {
    return !is_in_quorum(*etcd) && (etcd->leader != 0 || would_win(*etcd));
  };
  if (is_election_due_ || std::ranges::none_of(running_, is_adrift)) return;
  is_election_due_ = true;
  world_.scheduler.after(world_.random.between(1s, 2s), [this] { hold_elections(); });
}

void Raft::send_log(Etcd& leader, Etcd& follower) {
  auto& matched = leader.matched[follower.member_id];
  if (follower.log.size() < matched) {
    world_.invariants.on_lost_log(follower);
    return exit(follower, 2,
                fmt::format("panic: tocommit({}) is out of range [lastIndex({})]. Was the raft log corrupted, "
                            "truncated, or lost?",
                            matched, follower.log.size()));
  }
  auto common = follower.leader == leader.process ? matched : 0;
  const auto shorter = std::min(leader.log.size(), follower.log.size());
  while (common < shorter && is_same_entry(*leader.log[common], *follower.log[common])) ++common;
  if (common < follower.committed) {
    world_.fail("a leader has all committed entries",
                follower.node->name + " has committed entries that its leader lacks");
    return exit(follower, 2, "panic: entry conflicts with committed entry");
  }
  if (follower.leader != leader.process) world_.mark_change();
  follower.log.resize(common);
  for (auto index = common; index < leader.log.size(); ++index) append_to_log(follower, leader.log[index]);
  follower.term = leader.term;
  follower.leader = leader.process;
  matched = leader.log.size();
}

void Raft::replicate(Etcd& leader) {
  std::vector<EtcdPointer> followers;
  for (const auto& other : std::vector(running_)) {
    if (!are_linked(leader, *other) || leader.state.find(other->member_id) == nullptr) continue;
    if (other->term > leader.term) {
      leader.leader = 0;
      return;
    }
    send_log(leader, *other);
    if (other->is_running) followers.push_back(other);
  }
  const bool can_commit = has_quorum(leader);
  if (can_commit) commit(leader, leader.log.size());
  for (const auto& follower : followers) commit(*follower, leader.committed);
  if (!can_commit || must_advance_ || !leader.is_leader()) return;
  world_.invariants.on_serving(leader);
  do_chores(leader);
}

void Raft::commit(Etcd& etcd, std::size_t index) {
  if (index <= etcd.committed) return;
  bool changes_database = false;
  for (; etcd.committed < index; ++etcd.committed) {
    const auto& entry = *etcd.log[etcd.committed];
    etcd.state.apply(entry);
    if (entry.changes_members()) must_connect_ = must_advance_ = true;
    changes_database = changes_database || (entry.kind != Entry::Kind::write && entry.kind != Entry::Kind::grant);
  }
  append_hard_state(etcd.wal_file->content, etcd.term, etcd.committed);
  if (!changes_database) return;
  world_.mark_change();
  etcd.database->content = database_bytes(etcd.state, etcd.committed);
  if (!etcd.state.removed.contains(etcd.member_id)) return;
  if (etcd.is_leader()) world_.invariants.on_serving(etcd);
  etcd.leader = 0;
  leave(etcd);
}

// Members publish their names, and the leader gives a new cluster its version.
void Raft::do_chores(Etcd& leader) {
  const auto before = leader.log.size();
  for (const auto& etcd : running_) {
    if (leader_of(*etcd).get() != &leader || etcd->is_ready || etcd->pod->is_mute) continue;
    etcd->is_ready = true;
    const auto& pod = *etcd->pod;
    append_as_leader(leader, {Entry::Kind::publish, etcd->member_id, 0, pod.name, join_urls(pod.client_urls)});
  }
  if (const auto change = version_change(leader); change && leader.state.minor == 0) append_as_leader(leader, *change);
  for (const auto& [lease, seconds] : leader.state.leases) {
    if (!leader.lease_ends.contains(lease)) renew_lease(leader, lease);
    if (leader.lease_ends[lease] <= world_.now()) append_as_leader(leader, {Entry::Kind::revoke, lease});
  }
  must_advance_ = leader.log.size() > before;
}

void Raft::renew_lease(Etcd& leader, std::uint64_t lease) {
  const std::chrono::seconds life(leader.state.leases.at(lease));
  leader.lease_ends[lease] = world_.now() + life;
  world_.scheduler.after(life, [this] { advance(); });
}

bool Raft::propose(Etcd& through, Entry entry) {
  const auto leader = leader_of(through);
  if (!leader) return false;
  append_as_leader(*leader, std::move(entry));
  const auto index = leader->log.size();
  advance();
  return leader->committed >= index;
}

bool Raft::would_win(const Etcd& candidate) const {
  if (!candidate.state.is_voter(candidate.member_id) || candidate.is_leaving) return false;
  const auto votes = std::ranges::count_if(running_, [&](const EtcdPointer& voter) {
    return candidate.state.is_voter(voter->member_id) && !is_in_quorum(*voter) &&
           (voter.get() == &candidate || are_linked(candidate, *voter)) &&
           log_position(*voter) <= log_position(candidate);
  });
  return static_cast<std::size_t>(votes) >= candidate.state.majority();
}

void Raft::hold_elections() {
  std::vector<EtcdPointer> adrift;
  for (const auto& etcd : running_) {
    if (!is_in_quorum(*etcd)) adrift.push_back(etcd);
  }
  for (const auto& etcd : adrift) etcd->leader = 0;
  std::erase_if(adrift, [&](const EtcdPointer& etcd) { return !would_win(*etcd); });
  is_election_due_ = false;
  world_.mark_change();
  if (adrift.empty()) return advance();
  make_leader(*world_.random.pick(adrift));
}

void Raft::make_leader(Etcd& etcd) {
  for (const auto& other : running_) {
    if (!are_linked(etcd, *other)) continue;
    etcd.term = std::max(etcd.term, other->term);
    other->leader = 0;
  }
  ++etcd.term;
  etcd.leader = etcd.process;
  etcd.matched.clear();
  etcd.lease_ends.clear();
  world_.note(*etcd.node, fmt::format("leads term {} of {} voters", etcd.term, etcd.state.voters()));
  append_as_leader(etcd, {Entry::Kind::elected, world_.random.next()});
  append_hard_state(etcd.wal_file->content, etcd.term, etcd.committed);
  advance();
  world_.write_as_client();
}

}  // namespace etcdboot::sim
