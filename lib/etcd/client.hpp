#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/etcd/failure.hpp"
#include "lib/etcd/metrics.hpp"
#include "lib/etcd/types.hpp"
#include "lib/net/grpc.hpp"
#include "lib/net/network.hpp"

namespace etcdboot::etcd {

/// etcd's gRPC API, for one thread. A call goes to the endpoint that answered last, and on to the others while it is
/// certain that nothing was changed. Every call has a deadline, and throws Failure. A password is sent only once etcd
/// has denied a call, which also renews a token that has ended.
class Client {
 public:
  /// With a `cluster_id`, the client stops using an endpoint that answers for another cluster.
  Client(const net::Network& network, net::Urls endpoints, net::Tls tls, Id cluster_id = 0);
  /// A client like this one, for other endpoints or another thread.
  Client at(net::Urls endpoints) const { return {network_, std::move(endpoints), tls_, cluster_id_}; }

  /// A client like this one, which may make any change.
  Client unrestricted() const {
    const net::Network network{network_.transport, network_.clock, all_permissions, network_.events, network_.login};
    return {network, endpoints_, tls_, cluster_id_};
  }
  const net::Network& network() const { return network_; }
  const net::Urls& endpoints() const { return endpoints_; }
  const net::Tls& tls() const { return tls_; }
  /// Replaces the endpoints, unless `endpoints` is empty.
  void use(net::Urls endpoints);

  /// The member list, confirmed by a quorum.
  MemberList members();
  /// The member list as one member last knew it. This works without quorum.
  MemberList last_known_members();
  /// Returns the new member's id.
  Id add_learner(const net::Urls& peer_urls);
  void promote(Id member);
  void remove(Id member);
  void update(Id member, const net::Urls& peer_urls);

  /// A linearizable read.
  KeyValue get(const std::string& key);
  std::map<std::string, KeyValue> get(const Range& range, Duration limit = {});
  /// The value as one member last knew it. This works without quorum.
  KeyValue last_known_value(const std::string& key);
  /// Writes only if the key's revision is still `revision`, which is 0 for a key that does not exist.
  bool put_if(const std::string& key, std::uint64_t revision, const std::string& value, std::uint64_t lease = 0);
  /// All of them in one transaction, or none.
  bool put_if(const std::vector<GuardedPut>& puts);
  void erase(const std::string& key);
  std::uint64_t grant_lease(Duration life);
  /// False if the lease has expired or was revoked.
  bool renew_lease(std::uint64_t lease);
  void revoke_lease(std::uint64_t lease);
  /// The seconds for which the lease was granted; 0 if it has ended.
  std::uint64_t lease_life(std::uint64_t lease);
  void compact(std::uint64_t revision, Duration limit);

  /// Never call it while a member may run etcd 3.4.
  AuthStatus auth_status();
  /// Tries to log in with no name.
  bool asks_for_passwords();

  std::vector<Alarm> alarms();
  void clear(const Alarm& alarm);

  /// Has the leader lower the cluster's version, some seconds later. Never call it on etcd 3.5.
  void enable_downgrade(const flags::Version& target);
  /// etcd 3.5 carries it out, and may time out all the same.
  void cancel_downgrade();

  // The calls from here on act only on the member that answers.
  Status status();
  /// Reads what the member has, and asks no other.
  Page read_page(const Range& range);
  /// Watches all keys from this revision on, for as long as `goes_on` returns true for each of etcd's replies.
  void watch(std::uint64_t revision, Duration stall, const std::function<bool(const net::Message&)>& goes_on);
  /// Empty if the member serves no metrics on this port.
  Metrics metrics();
  /// Hashes the member's keys up to `revision`, or up to its current revision for 0.
  Hash hash(std::uint64_t revision, Duration limit);
  /// Call it on a leader: the members that answer it now, by its metrics. Nothing if the metrics do not show that.
  /// etcd's gauge of active peers would not do: on a member that has joined, it stays up for a peer that is gone.
  std::optional<std::vector<Id>> responding_members();
  void move_leader(Id target);
  void defragment(Duration limit);
  /// Streams the database, and then its digest. `on_data` also gets the number of bytes that are still to come.
  void snapshot(Duration stall, const std::function<void(std::string_view, std::uint64_t)>& on_data);

 private:
  /// A change that is `repeatable` may be sent again when its outcome is unknown.
  enum class Kind { local_read, read, repeatable, change };
  net::Message call(const char* method, const net::MessageWriter& argument, Kind kind, Duration timeout = {});
  net::Request request_to(const net::Url& endpoint, const char* method, Duration timeout) const;
  /// False if there is no user, or etcd asks for none.
  bool log_in(const net::Url& endpoint);
  void log_in_for_stream(const net::Url& endpoint);
  void on_some_endpoint(Kind kind, const std::function<void(const net::Url&)>& attempt);

  net::Network network_;
  net::Urls endpoints_;
  net::Tls tls_;
  Id cluster_id_;
  std::unique_ptr<net::HttpClient> http_;
};

/// Runs `call`, which must be safe to repeat, and retries it after temporary failures until `limit` is up.
template <class Call>
auto retrying(const Client& client, Duration limit, Call call) {
  auto& clock = client.network().clock;
  Waiting waiting(clock, client.network().events);
  for (const Deadline deadline(clock, limit);; clock.pause(100ms)) {
    try {
      return call();
    } catch (const Failure& failure) {
      if (!failure.is_passing() || deadline.has_passed()) throw;
      waiting.remind("etcd to answer", failure.what());
    }
  }
}

}  // namespace etcdboot::etcd
