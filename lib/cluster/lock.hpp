#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "lib/etcd/client.hpp"

namespace etcdboot::cluster {

constexpr const char* lock_key = "/etcdboot/lock";

struct Holder {
  /// The same for every run on one node, so that it can take its lock back after a kill.
  std::string node;
  /// Such as "join on cp2".
  std::string work;
};

/// Who has the lock now.
std::optional<Holder> lock_holder(etcd::Client& client);

/// The cluster's one lock, which covers every restart, promote, remove and address change. It is a key on a lease that
/// a thread renews, so it frees itself when its holder dies.
class Lock {
 public:
  using OnWait = std::function<void(const std::string& what)>;

  /// Waits while a live holder has it, and for up to `patience` while etcd does not answer.
  Lock(etcd::Client& client, const Holder& holder, Duration patience, const OnWait& on_wait);
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

  /// Throws unless the lock is still this one's. Call it just before the step that it guards.
  void confirm();
  /// Where to renew and release it from now on.
  void use(const net::Urls& endpoints);

 private:
  bool try_take(const Holder& holder, const OnWait& on_wait);
  void keep_alive();

  etcd::Client& client_;
  std::uint64_t lease_ = 0;
  std::mutex mutex_;
  std::condition_variable released_;
  bool is_released_ = false;
  net::Urls endpoints_;
  std::thread keeper_;
};

}  // namespace etcdboot::cluster
