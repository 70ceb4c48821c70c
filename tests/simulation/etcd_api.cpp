#include "tests/simulation/etcd_api.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

using net::MessageWriter;
using Kind = Entry::Kind;

enum GrpcCode : std::uint8_t {
  unknown = 2,
  invalid_argument = 3,
  not_found = 5,
  permission_denied = 7,
  exhausted = 8,
  failed_precondition = 9,
  out_of_range = 11,
  unimplemented = 12,
  unavailable = 14,
  data_loss = 15
};

/// How long a member must have been connected before etcd counts it as active.
constexpr auto health_interval = 5s;

Answer refusal(GrpcCode code, const std::string& why) { return Answer::grpc_error(code, "etcdserver: " + why); }

Answer timed_out() { return {refusal(unavailable, "request timed out").response, 7s}; }

Answer is_compacted() { return refusal(out_of_range, "mvcc: required revision has been compacted"); }

MessageWriter member_message(const Member& member) {
  auto message = MessageWriter().number(1, member.id).text(2, member.name);
  for (const auto& url : member.peer_urls) message.text(3, url.str());
  for (const auto& url : member.client_urls) message.text(4, url.str());
  return message.number(5, member.is_learner ? 1 : 0);
}

/// One gRPC call.
class Call {
 public:
  Call(World& world, Etcd& etcd, const net::Message& argument)
      : world_(world), raft_(world.raft), etcd_(etcd), state_(etcd.state), argument_(argument) {}

  Answer range() {
    if (argument_.number(7) == 0 && !raft_.is_in_quorum(etcd_)) return timed_out();
    const auto revision = argument_.number(4);
    if (revision != 0 && revision < state_.compacted) return is_compacted();
    if (revision > state_.revision) return refusal(out_of_range, "mvcc: required revision is a future revision");
    const auto past =
        revision != 0 && revision != state_.revision ? std::optional(etcd_.state_at(revision)) : std::nullopt;
    const auto& keys = past ? past->keys : state_.keys;
    const auto from = argument_.text(1);
    const auto to = argument_.text(2).empty() ? from + '\0' : argument_.text(2);
    const auto end = to == std::string(1, '\0') ? keys.end() : keys.lower_bound(to);
    const auto limit = argument_.number(3) == 0 ? UINT64_MAX : argument_.number(3);
    auto message = reply();
    std::uint64_t count = 0;
    for (auto found = keys.lower_bound(from); found != end; ++found) {
      if (++count <= limit) message.text(2, Event{found->first, found->second}.record());
    }
    return Answer::grpc(message.number(3, count > limit ? 1 : 0).number(4, count));
  }

  // As on 3.4.23, the deletes of the revision that was compacted are lost.
  Answer watch() {
    const auto start = argument_.message(1).number(3);
    if (start < state_.compacted) return Answer::grpc(reply().number(4, 1).number(5, state_.compacted));
    std::vector<Event> events;
    etcd_.state_at(UINT64_MAX, &events);
    auto message = reply();
    for (const auto& event : events) {
      const auto revision = event.stored.revision;
      if (revision >= start && (revision != state_.compacted || !event.is_delete))
        message.message(11, MessageWriter().number(1, event.is_delete ? 1 : 0).text(2, event.record()));
    }
    return Answer::grpc(message);
  }

  // Each put has a revision of its own here.
  Answer transact() {
    if (const auto refused = alarm_refusal(true)) return *refused;
    const auto compares = argument_.messages(1);
    const auto operations = argument_.messages(2);
    const bool succeeds = std::ranges::all_of(
        compares, [&](const net::Message& each) { return state_.get(each.text(3)).revision == each.number(6); });
    if (!succeeds && compares.size() > 1) return raft_.is_in_quorum(etcd_) ? Answer::grpc(reply()) : timed_out();
    for (std::size_t i = 0; i < operations.size(); ++i) {
      const auto put = operations[i].message(2);
      if (succeeds && put.number(3) != 0 && !state_.leases.contains(put.number(3)) && raft_.is_in_quorum(etcd_))
        return refusal(not_found, "requested lease not found");
      if (!raft_.propose(etcd_, {Kind::put, compares.at(i).number(6), put.number(3), put.text(1), put.text(2)}))
        return timed_out();
    }
    return Answer::grpc(reply().number(2, succeeds ? 1 : 0));
  }

  Answer erase() {
    if (const auto refused = alarm_refusal(false)) return *refused;
    return change({Kind::erase, 0, 0, argument_.text(1)});
  }

  Answer compact() { return subject() <= state_.compacted ? is_compacted() : change({Kind::compact, subject()}); }

  Answer lease_life() {
    if (!raft_.leader_of(etcd_)) return timed_out();
    return Answer::grpc(reply().number(4, state_.leases.contains(subject()) ? state_.leases.at(subject()) : 0));
  }

  Answer auth_status() { return raft_.is_in_quorum(etcd_) ? Answer::grpc(reply().number(3, 1)) : timed_out(); }

  Answer grant() {
    if (const auto refused = alarm_refusal(true)) return *refused;
    const auto lease = world_.random.next() >> 1U;
    if (!raft_.propose(etcd_, {Kind::grant, lease, argument_.number(1)})) return timed_out();
    return Answer::grpc(reply().number(2, lease).number(3, argument_.number(1)));
  }

  Answer keep_alive() {
    const auto leader = raft_.leader_of(etcd_);
    if (!leader) return timed_out();
    const auto lease = leader->state.leases.find(subject());
    if (lease == leader->state.leases.end()) return Answer::grpc(reply().number(2, subject()));
    raft_.renew_lease(*leader, subject());
    return Answer::grpc(reply().number(2, subject()).number(3, lease->second));
  }

  Answer revoke() {
    if (const auto refused = alarm_refusal(false)) return *refused;
    if (!state_.leases.contains(subject())) return refusal(not_found, "requested lease not found");
    return change({Kind::revoke, subject()});
  }

  Answer list() {
    if (subject() != 0 && !raft_.is_in_quorum(etcd_)) return timed_out();
    auto message = reply();
    for (const auto& member : state_.members) message.message(2, member_message(member));
    return Answer::grpc(message);
  }

  Answer add() {
    const auto urls = net::parse_urls(argument_.texts(1));
    if (active_voters() < state_.voters()) return refusal(unavailable, "unhealthy cluster");
    if (is_taken(urls, 0)) return refusal(failed_precondition, "Peer URLs already exists");
    if (argument_.number(2) != 0 && state_.members.size() > state_.voters())
      return refusal(failed_precondition, "too many learner members in cluster");
    const auto id = world_.random.next();
    if (!raft_.propose(etcd_, {Kind::add, id, argument_.number(2), "", join_urls(urls)})) return timed_out();
    return Answer::grpc(reply().message(2, member_message({id, "", urls, {}, argument_.number(2) != 0})));
  }

  // The leader judges a learner by the entries that it once acknowledged, and not by whether it still runs.
  Answer promote() {
    const auto leader = raft_.leader_of(etcd_);
    if (!leader) return timed_out();
    if (state_.find(subject()) == nullptr) return refusal(not_found, "member not found");
    if (state_.is_voter(subject())) return refusal(failed_precondition, "can only promote a learner member");
    if (leader->matched[subject()] * 10 < leader->log.size() * 9)
      return refusal(failed_precondition, "can only promote a learner member which is in sync with leader");
    return change({Kind::promote, subject()});
  }

  Answer remove() {
    if (state_.find(subject()) == nullptr) return refusal(not_found, "member not found");
    if (state_.is_voter(subject())) {
      const auto majority = (state_.voters() - 1) / 2 + 1;
      const auto started = std::ranges::count_if(state_.members, [&](const Member& member) {
        return member.id != subject() && !member.is_learner && !member.name.empty();
      });
      if (static_cast<std::size_t>(started) < majority)
        return refusal(unknown, "re-configuration failed due to not enough started members");
      if (raft_.is_linked_for(etcd_, subject(), 0s) && active_voters() < majority + 1)
        return refusal(unavailable, "unhealthy cluster");
    }
    return change({Kind::remove, subject()});
  }

  Answer update() {
    const auto urls = net::parse_urls(argument_.texts(2));
    if (state_.find(subject()) == nullptr) return refusal(not_found, "member not found");
    if (is_taken(urls, subject())) return refusal(failed_precondition, "Peer URLs already exists");
    return change({Kind::update, subject(), 0, "", join_urls(urls)});
  }

  Answer alarm() {
    if (subject() != 0)
      return change({subject() == 1 ? Kind::alarm : Kind::disarm, argument_.number(2), argument_.number(3)});
    if (!raft_.is_in_quorum(etcd_)) return timed_out();
    auto message = reply();
    for (const auto& [id, type] : state_.alarms) message.message(2, MessageWriter().number(1, id).number(2, type));
    return Answer::grpc(message);
  }

  Answer status() {
    const auto leader = raft_.find(etcd_.leader);
    auto message = reply().text(2, etcd_.pod->version.str()).number(3, etcd_.node->is_fragmented ? 200'000'000 : 40960);
    message.number(4, leader ? leader->member_id : 0).number(5, etcd_.committed).number(6, etcd_.term);
    message.number(7, etcd_.committed).number(9, 20480).number(10, state_.is_voter(etcd_.member_id) ? 0 : 1);
    if (etcd_.pod->version.minor >= 6 && state_.downgrade != 0)
      message.message(13, MessageWriter().number(1, 1).text(2, fmt::format("3.{}.0", state_.downgrade)));
    return Answer::grpc(message);
  }

  Answer downgrade() {
    constexpr std::uint64_t cancel = 2;
    if (!raft_.is_in_quorum(etcd_)) return timed_out();
    if (subject() == cancel) return state_.downgrade == 0 ? Answer::grpc(reply()) : change({Kind::downgrade, 0});
    if (etcd_.pod->version.minor < 6) world_.fail("no downgrade is enabled on 3.5", etcd_.node->name + " was asked to");
    if (state_.downgrade != 0) return refusal(failed_precondition, "cluster has a downgrade job in progress");
    if (argument_.text(2) != fmt::format("3.{}", state_.minor - 1))
      return refusal(invalid_argument, "invalid downgrade target version");
    return change({Kind::downgrade, state_.minor - 1});
  }

  Answer move_leader() {
    if (!etcd_.is_leader()) return refusal(failed_precondition, "not leader");
    if (!state_.is_voter(subject())) return refusal(failed_precondition, "bad leader transferee");
    const auto* heir = first_where(raft_.running(), [&](const EtcdPointer& other) {
      return other->member_id == subject() && raft_.leader_of(*other).get() == &etcd_;
    });
    if (heir == nullptr || !raft_.is_in_quorum(etcd_)) return timed_out();
    raft_.make_leader(*EtcdPointer(*heir));
    return Answer::grpc(reply());
  }

  Answer defragment() {
    if (etcd_.node->is_data_disk_tight) {
      world_.scheduler.after(1ms, [&world = world_, process = etcd_.process] {
        world.disturb();
        if (const auto etcd = world.raft.find(process)) world.raft.exit(*etcd, 2, "panic: no space left on device");
      });
      return refusal(unknown, "no space left on device");
    }
    etcd_.node->is_fragmented = false;
    return {Answer::grpc(reply()).response, world_.random.between(100ms, 3s)};
  }

  // It hashes no history, as if it were compacted at each write.
  Answer hash() {
    if (subject() != 0 && subject() != state_.revision) return is_compacted();
    return Answer::grpc(reply().number(2, hash_of(state_.writes.to_string()) >> 32U));
  }

  Answer snapshot() { return Answer::grpc(reply().number(2, 0).text(3, snapshot_bytes(state_))); }

 private:
  std::uint64_t subject() const { return argument_.number(1); }

  MessageWriter reply() const {
    auto header = MessageWriter().number(1, etcd_.cluster_id).number(2, etcd_.member_id);
    return MessageWriter().message(1, header.number(3, state_.revision).number(4, etcd_.term));
  }

  Answer change(Entry entry) { return raft_.propose(etcd_, std::move(entry)) ? Answer::grpc(reply()) : timed_out(); }

  std::optional<Answer> alarm_refusal(bool takes_space) const {
    if (state_.has_alarm(corrupt_alarm)) return refusal(data_loss, "corrupt cluster");
    if (takes_space && state_.has_alarm(no_space_alarm)) return refusal(exhausted, "mvcc: database space exceeded");
    return std::nullopt;
  }

  std::size_t active_voters() const {
    return static_cast<std::size_t>(std::ranges::count_if(state_.members, [&](const Member& member) {
      return !member.is_learner && raft_.is_linked_for(etcd_, member.id, health_interval);
    }));
  }

  bool is_taken(const net::Urls& urls, Id except) const {
    return std::ranges::any_of(state_.members,
                               [&](const Member& member) { return member.id != except && member.peer_urls == urls; });
  }

  World& world_;
  Raft& raft_;
  Etcd& etcd_;
  const State& state_;
  const net::Message& argument_;
};

struct Method {
  Answer (Call::*answer)();
  bool changes;
  /// With etcd's authentication on, a user without a role is refused.
  bool needs_role;
};

const Method* find_method(const std::string& name) {
  static const std::map<std::string, Method> methods{
      {"KV/Range", {&Call::range, false, true}},
      {"KV/Txn", {&Call::transact, true, true}},
      {"KV/DeleteRange", {&Call::erase, true, true}},
      {"KV/Compact", {&Call::compact, true, false}},
      {"Watch/Watch", {&Call::watch, false, true}},
      {"Auth/AuthStatus", {&Call::auth_status, false, true}},
      {"Lease/LeaseTimeToLive", {&Call::lease_life, false, false}},
      {"Lease/LeaseGrant", {&Call::grant, true, false}},
      {"Lease/LeaseKeepAlive", {&Call::keep_alive, false, false}},
      {"Lease/LeaseRevoke", {&Call::revoke, true, false}},
      {"Cluster/MemberList", {&Call::list, false, false}},
      {"Cluster/MemberAdd", {&Call::add, true, true}},
      {"Cluster/MemberPromote", {&Call::promote, true, true}},
      {"Cluster/MemberRemove", {&Call::remove, true, true}},
      {"Cluster/MemberUpdate", {&Call::update, true, true}},
      {"Maintenance/Alarm", {&Call::alarm, true, false}},
      {"Maintenance/Status", {&Call::status, false, false}},
      {"Maintenance/Downgrade", {&Call::downgrade, true, true}},
      {"Maintenance/HashKV", {&Call::hash, false, true}},
      {"Maintenance/MoveLeader", {&Call::move_leader, true, false}},
      {"Maintenance/Defragment", {&Call::defragment, true, true}},
      {"Maintenance/Snapshot", {&Call::snapshot, false, true}},
  };
  const auto found = methods.find(name);
  return found == methods.end() ? nullptr : &found->second;
}

}  // namespace

Answer Answer::grpc(const net::MessageWriter& message) {
  std::string body(1, '\0');
  for (const unsigned shift : {24U, 16U, 8U, 0U}) body += static_cast<char>(message.bytes().size() >> shift & 0xFFU);
  return {{200, body + message.bytes(), {{"grpc-status", "0"}}}};
}

Answer Answer::grpc_error(int code, const std::string& message) {
  return {{200, "", {{"grpc-status", std::to_string(code)}, {"grpc-message", message}}}};
}

bool Answer::is_success() const { return response.status == 200 && !response.headers.contains("grpc-message"); }

bool is_change(const std::string& method, const net::Message& argument) {
  const auto* found = find_method(method);
  return found != nullptr && found->changes && (method != "Maintenance/Alarm" || argument.number(1) != 0);
}

Answer answer_client(World& world, Etcd& etcd, const std::string& method, const net::Message& argument,
                     bool requires_leader) {
  const auto* found = find_method(method);
  if (found == nullptr) {
    world.fail("simulator", "the fake etcd lacks " + method);
    return Answer::grpc_error(unimplemented, "unknown method");
  }
  const bool is_local = method == "Maintenance/Status" || (method == "KV/Range" && argument.number(7) != 0);
  const auto* self = etcd.state.find(etcd.member_id);
  if (self != nullptr && self->is_learner && !is_local) return refusal(unavailable, "rpc not supported for learner");
  if (requires_leader && etcd.leader == 0) return refusal(unavailable, "no leader");
  // A linearizable read waits for its quorum before it looks at who asks.
  const bool gets_that_far = is_local || world.raft.is_in_quorum(etcd);
  if (world.denies_access && found->needs_role && gets_that_far) return refusal(permission_denied, "permission denied");
  Call call(world, etcd, argument);
  return (call.*found->answer)();
}

Answer answer_http(World& world, const Etcd& etcd, const std::string& path, bool is_peer_port) {
  const std::map<std::string, std::string> headers{
      {"x-etcd-cluster-id", fmt::format("{:x}", etcd.cluster_id)},
      {"date", fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(world.date()))}};
  if (!is_peer_port && path == "/metrics") {
    std::string lines = "\n";
    // The count of a peer that is linked grows with the time.
    for (const auto& member : etcd.state.members) {
      if (member.id == etcd.member_id) continue;
      lines += fmt::format("etcd_network_peer_received_bytes_total{{From=\"{:x}\"}} {}\n", member.id,
                           world.raft.is_linked_for(etcd, member.id, 0s) ? world.now() / 1ms : 0);
    }
    return {{200, lines + "etcd_server_quota_backend_bytes 2.147483648e+09\n", {}}};
  }
  if (path == "/version") {
    const auto storage = etcd.pod->version.minor >= 6 ? fmt::format(R"(,"storage":"3.{}.0")", etcd.state.storage) : "";
    return {{200,
             fmt::format(R"({{"etcdcluster":"3.{}.0"{}}})", etcd.state.minor, storage),
             {{"date", headers.at("date")}}}};
  }
  if (is_peer_port && path == "/members") {
    Strings members;
    for (const auto& member : etcd.known_members()) members.push_back(member.json());
    return {{200, "[" + text::join(members, ",") + "]\n", headers}};
  }
  if (is_peer_port && path == "/members/hashkv")
    return {{200, fmt::format(R"({{"header":{{"revision":{}}}}})", etcd.state.revision), headers}};
  if (is_peer_port && path == "/downgrade/enabled") {
    if (world.raft.is_in_quorum(etcd)) return {{200, etcd.state.downgrade != 0 ? "true" : "false", headers}};
    return {net::Response{500, "failed linearized read: context deadline exceeded\n", headers}, 7s};
  }
  return {{404, "404 page not found\n", {}}};
}

}  // namespace etcdboot::sim
