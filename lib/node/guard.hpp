#pragma once

#include <string>

#include "lib/host/files.hpp"

namespace etcdboot::node {

/// A lock that keeps other commands off this node for as long as the object lives.
class Guard {
 public:
  /// Nothing if another command is running.
  static std::optional<Guard> try_take(const host::Files& files, const std::string& host_name);
  /// Whether a command is running. This does not take the lock.
  static bool is_taken(const host::Files& files);
  /// Whether that command is a pass of `maintain`.
  static bool is_taken_by_pass(const host::Files& files);

  /// An id that is the same on every run, and different on every node.
  const std::string& node_id() const { return node_id_; }

 private:
  Guard() = default;

  std::unique_ptr<host::FileLock> lock_;
  std::string node_id_;
};

/// Keeps two passes apart, but not other commands. `save_upkeep` needs this lock. Null if it is held already.
std::unique_ptr<host::FileLock> try_lock_upkeep(const host::Files& files);
/// Lets only one `maintain --stay` stay, however often cron starts another. Null if it is held already.
std::unique_ptr<host::FileLock> try_lock_to_stay(const host::Files& files);

/// `up` may wait for as long as its cluster is down, yet the commands that repair the cluster must be able to run. So
/// `up` holds one lock while it runs, and exits at its next wait if a command holds a second, the give-way lock. The
/// functions that take a lock return null if it is held already.
std::unique_ptr<host::FileLock> try_lock_as_up(const host::Files& files);
bool is_up_running(const host::Files& files);
std::unique_ptr<host::FileLock> ask_up_to_give_way(const host::Files& files);
bool is_up_asked_to_give_way(const host::Files& files);

}  // namespace etcdboot::node
