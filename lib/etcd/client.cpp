#include "lib/etcd/client.hpp"

#include "lib/net/login.hpp"

namespace etcdboot::etcd {
namespace {

using net::MessageWriter;

MemberList read_members(const net::Message& reply) {
  MemberList list{reply.message(1).number(1), {}};
  for (const auto& each : reply.messages(2)) {
    list.members.push_back({each.number(1), each.text(2), net::parse_urls(each.texts(3)),
                            net::parse_urls(each.texts(4)), each.number(5) != 0});
  }
  std::sort(list.members.begin(), list.members.end(),
            [](const Member& a, const Member& b) { return a.label() < b.label(); });
  return list;
}

KeyValue read_value(const net::Message& reply, const net::Message& found) {
  return {found.text(5), found.number(3), found.number(6), reply.message(1).number(3)};
}

KeyValue read_value(const net::Message& reply) { return read_value(reply, reply.message(2)); }

constexpr unsigned serializable = 7;

MessageWriter request_for(const Range& range) {
  auto request = MessageWriter().text(1, range.from).text(2, range.to).number(3, range.limit);
  return request.number(4, range.revision).number(8, range.is_keys_only ? 1 : 0);
}

Cause cause_of(const net::TransportError& error) {
  using Kind = net::TransportError::Kind;
  return error.kind() == Kind::not_sent      ? Cause::unreachable
         : error.kind() == Kind::certificate ? Cause::certificate
                                             : Cause::unknown_outcome;
}

std::string advice_for(Cause cause) {
  if (cause == Cause::certificate)
    return "use a CA that was in ca.crt when the members started, and check the clocks, `etcdboot certs "
           "check-expiration` and any client-cert-allowed-hostname";
  if (cause == Cause::no_space) return "run `etcdboot defrag`";
  if (cause == Cause::corrupt) return "`etcdboot status` on a member says how to clear the alarm";
  if (cause == Cause::other_cluster)
    return "if this node's cluster is gone, run `etcdboot reset --local`, then join the cluster that answered";
  if (cause == Cause::denied)
    return "pass --user with a user that has the root role; or, on a member, give that role to the etcd user "
           "kube-etcd-healthcheck-client";
  return cause == Cause::unreachable ? "check that etcd runs there, and that the address and port are right and open"
                                     : "";
}

}  // namespace

Client::Client(const net::Network& network, net::Urls endpoints, net::Tls tls, Id cluster_id)
    : network_(network), tls_(std::move(tls)), cluster_id_(cluster_id), http_(network.transport.client(tls_)) {
  use(std::move(endpoints));
}

void Client::use(net::Urls endpoints) {
  std::erase_if(endpoints, [](const net::Url& url) { return url.is_unix(); });
  if (endpoints.empty()) return;
  endpoints_.clear();
  for (const auto& url : endpoints) add_once(endpoints_, url);
}

void Client::on_some_endpoint(Kind kind, const std::function<void(const net::Url&)>& attempt) {
  Strings reports;
  auto overall = Cause::unreachable;
  int os_error = 0;
  for (auto left = endpoints_.size(); left > 0; --left) {
    const auto endpoint = endpoints_.front();
    auto cause = Cause::other;
    try {
      return attempt(endpoint);
    } catch (const net::TransportError& error) {
      cause = cause_of(error);
      os_error = error.os_error();
      reports.push_back(endpoint.str() + ": " + error.what());
    } catch (const net::GrpcError& error) {
      cause = classify(error.code(), error.what());
      reports.push_back(endpoint.str() + ": " + error.what());
    } catch (const Failure& failure) {
      if (failure.cause() != Cause::other_cluster || kind == Kind::change || endpoints_.size() == 1) throw;
      endpoints_.erase(endpoints_.begin());
      reports.emplace_back(failure.what());
      continue;
    }
    const bool is_the_members_fault = cause == Cause::unreachable || cause == Cause::certificate ||
                                      cause == Cause::no_leader || cause == Cause::asked_a_learner ||
                                      cause == Cause::unknown_outcome;
    if (is_the_members_fault) std::rotate(endpoints_.begin(), endpoints_.begin() + 1, endpoints_.end());
    if (!is_the_members_fault || (cause == Cause::unknown_outcome && kind == Kind::change)) {
      throw Failure(cause, reports.back(), advice_for(cause), "etcd at ");
    }
    if (cause != Cause::unreachable && cause != Cause::asked_a_learner && overall != Cause::no_leader) overall = cause;
  }
  const auto* opening = overall == Cause::no_leader ? "etcd has no leader: " : "cannot reach etcd: ";
  throw Failure(overall, reports.empty() ? "no endpoint is known" : text::join(reports, "; "), advice_for(overall),
                opening, os_error);
}

net::Request Client::request_to(const net::Url& endpoint, const char* method, Duration timeout) const {
  net::Request request{endpoint.str() + "/etcdserverpb." + method, timeout};
  if (const auto token = network_.login != nullptr ? network_.login->token() : ""; !token.empty())
    request.headers.push_back("token: " + token);
  return request;
}

bool Client::log_in(const net::Url& endpoint) {
  auto* login = network_.login;
  if (login == nullptr || login->name().empty()) return false;
  const bool had_token = !login->token().empty();
  try {
    const auto reply = net::grpc_call(*http_, {endpoint.str() + "/etcdserverpb.Auth/Authenticate", 10s},
                                      MessageWriter().text(1, login->name()).text(2, login->password()));
    // The token goes into a header.
    login->keep(text::is_printable(reply.text(2)) ? reply.text(2) : "");
    return true;
  } catch (const net::GrpcError& error) {
    const auto cause = classify(error.code(), error.what());
    if (cause == Cause::denied)
      throw Failure(cause, "etcd at " + endpoint.str() + " does not take this user and password",
                    "check --user, or ETCDCTL_USER in the shell and in /etc/default/etcdboot");
    if (cause != Cause::auth_is_off) throw;
    login->keep("");
    return had_token;
  }
}

// A stream does not tell in a usable way that it was denied. Without a quorum nobody can log in, and a member's
// certificate may do all the same.
void Client::log_in_for_stream(const net::Url& endpoint) {
  try {
    log_in(endpoint);
  } catch (const Error& error) {
    network_.clock.cancellation.check();
    network_.events.detail(error.what());
  }
}

net::Message Client::call(const char* method, const MessageWriter& argument, Kind kind, Duration timeout) {
  if (kind >= Kind::repeatable && !network_.permissions.cluster)
    throw std::logic_error(std::string(method) + " was to be sent by a run that may not change the cluster");
  if (kind >= Kind::repeatable) network_.permissions.note_use();
  // etcd gives up on a change after 7 s. Waiting for that answer is better than cutting the connection first.
  if (timeout == 0s) timeout = kind == Kind::change ? 10s : 4s;
  net::Message reply("");
  on_some_endpoint(kind, [&](const net::Url& endpoint) {
    const auto send = [&] {
      auto request = request_to(endpoint, method, timeout);
      if (kind != Kind::local_read) request.headers.emplace_back("hasleader: true");
      reply = net::grpc_call(*http_, request, argument);
    };
    try {
      send();
    } catch (const net::GrpcError& error) {
      if (classify(error.code(), error.what()) != Cause::denied || !log_in(endpoint)) throw;
      send();
    }
    if (const auto id = reply.message(1).number(1); cluster_id_ != 0 && id != 0 && id != cluster_id_) {
      throw Failure(Cause::other_cluster, "etcd at " + endpoint.str() + " belongs to another cluster, " + to_string(id),
                    advice_for(Cause::other_cluster));
    }
  });
  return reply;
}

MemberList Client::members() {
  // etcd 3.4 has no linearizable list. A linearizable read first brings the member that answers it up to date.
  for (auto tries = endpoints_.size();; --tries) {
    get("health");
    const auto reader = endpoints_.front();
    auto list = read_members(call("Cluster/MemberList", MessageWriter().number(1, 1), Kind::read));
    if (endpoints_.front() == reader) return list;
    if (tries == 0) throw Failure(Cause::unknown_outcome, "no etcd member answers twice in a row");
  }
}

MemberList Client::last_known_members() { return read_members(call("Cluster/MemberList", {}, Kind::local_read)); }

Id Client::add_learner(const net::Urls& peer_urls) {
  MessageWriter request;
  for (const auto& url : peer_urls) request.text(1, url.str());
  return call("Cluster/MemberAdd", request.number(2, 1), Kind::change).message(2).number(1);
}

void Client::promote(Id member) { call("Cluster/MemberPromote", MessageWriter().number(1, member), Kind::change); }

void Client::remove(Id member) { call("Cluster/MemberRemove", MessageWriter().number(1, member), Kind::change); }

void Client::update(Id member, const net::Urls& peer_urls) {
  auto request = MessageWriter().number(1, member);
  for (const auto& url : peer_urls) request.text(2, url.str());
  call("Cluster/MemberUpdate", request, Kind::change);
}

KeyValue Client::get(const std::string& key) {
  return read_value(call("KV/Range", MessageWriter().text(1, key), Kind::read));
}

std::map<std::string, KeyValue> Client::get(const Range& range, Duration limit) {
  const auto reply = call("KV/Range", request_for(range), Kind::read, limit);
  std::map<std::string, KeyValue> found;
  for (const auto& each : reply.messages(2)) found[each.text(1)] = read_value(reply, each);
  return found;
}

KeyValue Client::last_known_value(const std::string& key) {
  return read_value(call("KV/Range", MessageWriter().text(1, key).number(serializable, 1), Kind::local_read));
}

Page Client::read_page(const Range& range) {
  const auto reply = call("KV/Range", request_for(range).number(serializable, 1), Kind::local_read, 15s);
  return {reply.texts(2), reply.number(3) != 0};
}

bool Client::put_if(const std::string& key, std::uint64_t revision, const std::string& value, std::uint64_t lease) {
  return put_if({{key, revision, value, lease}});
}

bool Client::put_if(const std::vector<GuardedPut>& puts) {
  constexpr std::uint64_t by_last_change = 2;
  MessageWriter request;
  for (const auto& [key, revision, value, lease] : puts) {
    request.message(1, MessageWriter().number(2, by_last_change).text(3, key).number(6, revision));
    request.message(2, MessageWriter().message(2, MessageWriter().text(1, key).text(2, value).number(3, lease)));
  }
  return call("KV/Txn", request, Kind::change).number(2) != 0;
}

void Client::erase(const std::string& key) { call("KV/DeleteRange", MessageWriter().text(1, key), Kind::change); }

std::uint64_t Client::grant_lease(Duration life) {
  return call("Lease/LeaseGrant", MessageWriter().number(1, static_cast<std::uint64_t>(life / 1s)), Kind::repeatable)
      .number(2);
}

bool Client::renew_lease(std::uint64_t lease) {
  return call("Lease/LeaseKeepAlive", MessageWriter().number(1, lease), Kind::repeatable).number(3) > 0;
}

void Client::revoke_lease(std::uint64_t lease) {
  call("Lease/LeaseRevoke", MessageWriter().number(1, lease), Kind::repeatable);
}

std::uint64_t Client::lease_life(std::uint64_t lease) {
  return call("Lease/LeaseTimeToLive", MessageWriter().number(1, lease), Kind::read).number(4);
}

AuthStatus Client::auth_status() {
  const auto reply = call("Auth/AuthStatus", {}, Kind::read);
  return {reply.number(2) != 0, reply.number(3)};
}

bool Client::asks_for_passwords() {
  try {
    call("Auth/Authenticate", {}, Kind::read);
  } catch (const Failure& failure) {
    if (failure.is_passing()) throw;
    return failure.cause() != Cause::auth_is_off;
  }
  return true;
}

void Client::compact(std::uint64_t revision, Duration limit) {
  call("KV/Compact", MessageWriter().number(1, revision).number(2, 1), Kind::change, limit);
}

std::vector<Alarm> Client::alarms() {
  std::vector<Alarm> alarms;
  for (const auto& each : call("Maintenance/Alarm", {}, Kind::read).messages(2))
    alarms.push_back({each.number(1), each.number(2)});
  return alarms;
}

void Client::clear(const Alarm& alarm) {
  constexpr std::uint64_t deactivate = 2;
  call("Maintenance/Alarm", MessageWriter().number(1, deactivate).number(2, alarm.member_id).number(3, alarm.type),
       Kind::change);
}

void Client::enable_downgrade(const flags::Version& target) {
  constexpr std::uint64_t enable = 1;
  call("Maintenance/Downgrade", MessageWriter().number(1, enable).text(2, target.series()), Kind::change);
}

void Client::cancel_downgrade() {
  constexpr std::uint64_t cancel = 2;
  call("Maintenance/Downgrade", MessageWriter().number(1, cancel), Kind::change);
}

Status Client::status() {
  const auto reply = call("Maintenance/Status", {}, Kind::local_read);
  const auto header = reply.message(1);
  const auto downgrade = reply.message(13);
  return {header.number(1),
          header.number(2),
          reply.number(4),
          reply.text(2),
          header.number(3),
          reply.number(3),
          reply.number(9),
          reply.number(5),
          reply.number(7),
          reply.number(10) != 0,
          downgrade.number(1) != 0 ? flags::Version::parse(downgrade.text(2)) : std::nullopt};
}

Metrics Client::metrics() {
  try {
    // etcd assigns a connection to gRPC or to plain HTTP by its first request, so this request needs a new connection.
    return Metrics::parse(network_.transport.client(tls_)->send({endpoints_.front().str() + "/metrics"}).body);
  } catch (const net::TransportError&) {
    return {};  // With listen-client-http-urls, this port speaks gRPC alone.
  }
}

Hash Client::hash(std::uint64_t revision, Duration limit) {
  const auto reply = call("Maintenance/HashKV", MessageWriter().number(1, revision), Kind::local_read, limit);
  return {reply.number(3), revision != 0 ? revision : reply.message(1).number(3), reply.number(2)};
}

std::optional<std::vector<Id>> Client::responding_members() {
  const auto before = metrics().received_bytes;
  // For a linearizable read, a leader sends a heartbeat to all members at once, whatever its heartbeat interval is.
  get("health");
  network_.clock.pause(150ms);
  std::vector<Id> heard;
  for (const auto& count : metrics().received_bytes) {
    if (!contains(before, count)) heard.push_back(count.first);
  }
  return heard.empty() ? std::nullopt : std::optional(heard);
}

void Client::move_leader(Id target) { call("Maintenance/MoveLeader", MessageWriter().number(1, target), Kind::change); }

void Client::defragment(Duration limit) { call("Maintenance/Defragment", {}, Kind::change, limit); }

void Client::watch(std::uint64_t revision, Duration stall, const std::function<bool(const net::Message&)>& goes_on) {
  // etcd cuts a large reply into fragments of `max-request-bytes`, which may have been raised.
  constexpr std::size_t largest_fragment = 1U << 30U;
  constexpr unsigned in_fragments = 8;
  struct Enough {};
  const auto all = Range::below("");
  const auto create = MessageWriter().text(1, all.from).text(2, all.to).number(3, revision).number(in_fragments, 1);
  const auto take = [&](const net::Message& reply) {
    if (!goes_on(reply)) throw Enough();
  };
  // As for a snapshot, a stream that has begun must not start over.
  on_some_endpoint(Kind::change, [&](const net::Url& endpoint) {
    log_in_for_stream(endpoint);
    auto request = request_to(endpoint, "Watch/Watch", stall);
    request.headers.emplace_back("hasleader: true");
    try {
      net::grpc_stream(*http_, request, MessageWriter().message(1, create), take, largest_fragment);
    } catch (const Enough&) {
      return;
    }
    throw net::TransportError(net::TransportError::Kind::unanswered, "the watch has ended early");
  });
}

void Client::snapshot(Duration stall, const std::function<void(std::string_view, std::uint64_t)>& on_data) {
  // Kind::change keeps a stream that has begun from starting over on another member.
  on_some_endpoint(Kind::change, [&](const net::Url& endpoint) {
    log_in_for_stream(endpoint);
    net::grpc_stream(*http_, request_to(endpoint, "Maintenance/Snapshot", stall), {},
                     [&](const net::Message& piece) { on_data(piece.view(3), piece.number(2)); });
  });
}

}  // namespace etcdboot::etcd
