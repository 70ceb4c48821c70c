#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "lib/diag/wait.hpp"
#include "lib/etcd/client.hpp"

namespace etcdboot::cluster {

constexpr const char* lock_key = "/etcdboot/lock";
/// A lock of its own, as a backup stalls no voter, and must hold up no other work.
constexpr const char* backup_lock_key = "/etcdboot/backup-lock";

struct Holder {
  /// The same for every run on one node, so that it can take its lock back after a kill.
  std::string node;
  /// Such as "the join of cp2".
  std::string work;
  /// Whether a timer is at work, and no person.
  bool is_pass = false;
};

/// Who has the lock, as some member last heard: this works without quorum. Nothing also if no member tells.
std::optional<Holder> lock_holder(etcd::Client& client);
/// Frees the lock if `node` has it, which it then had when it was killed.
void free_abandoned_lock(etcd::Client& client, const std::string& node);

/// A key on a lease that is renewed in the background, so it frees itself when its holder dies. The one at `lock_key`
/// covers all that stalls a voter, or changes the member list or the record of trust.
class Lock {
 public:
  /// Waits until it is free. Throws once `timeout` passes with no change of holder, and a Failure under an alarm. The
  /// time that passes hold it does not count, up to `pass_patience`.
  Lock(const etcd::Client& client, const Holder& holder, Events& events, Duration timeout, Duration pass_patience = 0s,
       const char* key = lock_key);
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

  /// Throws unless the lock is still this one's. Call it just before the step that it guards.
  void confirm();
  /// Where to renew and release it from now on.
  void use(const net::Urls& endpoints);

 private:
  std::optional<Pending> try_take(const Holder& holder, const Deadline& for_pass);
  void renew();

  const char* key_;
  etcd::Client client_;
  etcd::Client renewer_;
  std::uint64_t lease_ = 0;
  std::mutex mutex_;
  /// For the renewer to take up.
  net::Urls new_endpoints_;
  std::unique_ptr<Background> renewal_;
};

}  // namespace etcdboot::cluster
