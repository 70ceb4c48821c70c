#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/etcd/failure.hpp"
#include "lib/etcd/types.hpp"
#include "lib/net/grpc.hpp"

namespace etcdboot::etcd {

/// etcd's gRPC API, for one thread. A call goes to the endpoint that answered last, and on to the others while it is
/// certain that nothing was changed. Every call has a deadline, and throws Failure.
class Client {
 public:
  Client(net::Urls endpoints, net::Tls tls);

  const net::Urls& endpoints() const { return endpoints_; }
  const net::Tls& tls() const { return tls_; }
  /// Replaces the endpoints, unless `endpoints` is empty.
  void use(net::Urls endpoints);

  /// As quorum has it.
  MemberList members();
  /// As one member last heard; this works without quorum.
  MemberList last_known_members();
  /// Returns the new member's id.
  Id add_learner(const net::Urls& peer_urls);
  void promote(Id member);
  void remove(Id member);
  void update(Id member, const net::Urls& peer_urls);

  /// A linearizable read.
  KeyValue get(const std::string& key);
  /// Writes only if the key's revision is still `revision`, which is 0 for a key that does not exist.
  bool put_if(const std::string& key, std::uint64_t revision, const std::string& value, std::uint64_t lease = 0);
  void erase(const std::string& key);
  std::uint64_t grant_lease(Duration life);
  /// False if the lease has ended.
  bool renew_lease(std::uint64_t lease);
  void revoke_lease(std::uint64_t lease);
  void compact(std::uint64_t revision, Duration limit);

  std::vector<Alarm> alarms();
  void clear(const Alarm& alarm);

  // These act on the one member that answers.
  Status status();
  /// Its size limit, from its metrics; 0 if it does not tell.
  std::uint64_t quota();
  void move_leader(Id target);
  void defragment(Duration limit);
  /// Streams the database, and then its digest. `on_data` also gets the number of bytes that are still to come.
  void snapshot(Duration stall, const std::function<void(std::string_view, std::uint64_t)>& on_data);

 private:
  enum class Kind { local_read, read, change };
  net::Message call(const char* method, const net::MessageWriter& argument, Kind kind, Duration timeout = {});
  void on_some_endpoint(Kind kind, const std::function<void(const net::Url&)>& attempt);

  net::Urls endpoints_;
  net::Tls tls_;
  net::Http http_;
};

}  // namespace etcdboot::etcd
