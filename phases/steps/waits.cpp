#include "phases/steps/waits.hpp"

#include "lib/etcd/peer.hpp"
#include "lib/node/data.hpp"
#include "lib/text/path.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {
namespace {

net::Urls peer_urls_of_voters(const etcd::MemberList& list) {
  net::Urls urls;
  for (const auto& listed : list.members) {
    if (!listed.is_learner) append(urls, listed.peer_urls);
  }
  return urls;
}

Pending unreached(const member::Spec& member) {
  return {"a voter to connect to this node's peer port", 4, 0,
          "no member has reached " + net::comma_list(member.peer_urls()),
          "open that port to the other members in the firewall"};
}

}  // namespace

StartingMember::StartingMember(const World& world, supervisor::Service& service, member::Spec member)
    : world_(world), service_(service), member_(std::move(member)), client_(own_client(world, member_)) {}

std::optional<Pending> StartingMember::unanswered() {
  auto pending = service_.launching();
  is_launched_ = !pending;
  if (pending) return pending;
  try {
    status_ = client_.status();
    return std::nullopt;
  } catch (const etcd::Failure& failure) {
    if (failure.cause() == etcd::Cause::certificate || failure.cause() == etcd::Cause::denied) throw;
    const auto words = service_.exit_message();
    // A member that is receiving a snapshot does not answer, but its data grows.
    const auto received = world_.files.size_of_tree(path::join(member_.data_dir(), "member/snap"));
    Pending silent{"etcd to reach its cluster and answer", 2, received,
                   words.empty() ? failure.what() : "its last log line is: " + words,
                   "check that the peers run, and that the peer port is open in both directions"};
    silent.log_line = words;
    return silent;
  }
}

std::optional<Pending> StartingMember::unanswered_as_learner(const etcd::MemberList& list) {
  auto silent = unanswered();
  if (!silent || !is_launched_) {
    start_up_.reset();
    return silent;
  }
  // An etcd that has only just started is silent too, and no voter has found it yet.
  if (!start_up_) start_up_.emplace(world_.clock, 2s);
  if (!start_up_->has_passed() || PeerPort(world_, member_, peer_urls_of_voters(list)).longest_connection() >= 0s)
    return silent;
  auto pending = unreached(member_);
  pending.detail += "; etcd does not answer: " + silent->detail;
  pending.log_line = silent->log_line;
  return pending;
}

std::optional<Pending> StartingMember::unhealthy() {
  if (auto pending = unanswered()) return pending;
  try {
    if (!status_.is_learner) client_.get("health");
    return std::nullopt;
  } catch (const etcd::Failure& failure) {
    // Without a leader etcd would have said so first. A read that is denied is no fault of this member's.
    if (failure.cause() == etcd::Cause::denied || failure.is_alarm()) return std::nullopt;
    if (!failure.is_passing()) throw;
    return Pending{"etcd to have a leader", 3, status_.applied_index, failure.what(),
                   "check that a majority of the members run"};
  }
}

void StartingMember::await_healthy(Duration timeout) {
  await(world_.clock, world_.events, timeout, [this] { return unhealthy(); });
}

void StartingMember::await_alive(Duration timeout) {
  constexpr auto long_enough = 5s;
  Deadline stays_up(world_.clock, long_enough);
  await(world_.clock, world_.events, timeout, [&]() -> std::optional<Pending> {
    try {
      auto pending = unanswered();
      if (!is_launched_ || node::Data(world_.files, member_).process() == 0)
        stays_up = Deadline(world_.clock, long_enough);
      return stays_up.has_passed() ? std::nullopt : pending;
    } catch (const etcd::Failure&) {
      return std::nullopt;  // etcd has refused this node's certificate or user, so it runs.
    }
  });
}

PeerPort::PeerPort(const World& world, const member::Spec& member, const net::Urls& peers)
    : world_(world), listeners_(member.peer_listeners()), facts_(world.facts()) {
  has_neighbour_ =
      std::ranges::any_of(peers, [&](const net::Url& url) { return is_here(url.ip().value_or(net::Ip())); });
}

Duration PeerPort::longest_connection() {
  const auto now = world_.clock.elapsed();
  std::map<std::uint64_t, Duration> open;
  Duration longest = -1ns;
  for (const auto& url : listeners_) {
    for (const auto& each : world_.system.inbound_connections(url.port)) {
      if (is_here(each.from) && !has_neighbour_) continue;
      const auto since = open[each.socket] = seen_since_.contains(each.socket) ? seen_since_.at(each.socket) : now;
      longest = std::max(longest, now - since);
    }
  }
  seen_since_ = std::move(open);
  return longest;
}

std::optional<Pending> awaited_inbound(const World& world, const member::Spec& member, const etcd::MemberList& list,
                                       const net::Tls& peer_tls) {
  const auto voters = peer_urls_of_voters(list);
  PeerPort port(world, member, voters);
  if (port.longest_connection() < 0s) return unreached(member);
  for (const auto& answer : etcd::ask_peers(world.network(), voters, peer_tls)) {
    if (!answer.fault.empty())
      return Pending{"a fresh connection to every voter", 4, 1, answer.url.str() + ": " + answer.fault,
                     "see `etcdboot status` on a member"};
  }
  // A voter's stream lasts. A port scan, or a handshake that fails, does not.
  world.clock.pause(20ms);
  return port.longest_connection() > 0s ? std::nullopt : std::optional(unreached(member));
}

}  // namespace etcdboot::phases
