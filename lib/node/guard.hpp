#pragma once

#include <string>

#include "lib/host/files.hpp"

namespace etcdboot::node {

/// Keeps two commands on one node apart, for as long as it lives.
class Guard {
 public:
  /// Nothing if another command is running.
  static std::optional<Guard> try_take(const host::Files& files, const std::string& host_name);
  /// Whether a command is running; it takes nothing.
  static bool is_taken(const host::Files& files);

  /// The same on every run, and different on every node.
  const std::string& node_id() const { return node_id_; }

 private:
  Guard() = default;

  std::unique_ptr<host::FileLock> lock_;
  std::string node_id_;
};

/// `up` may wait for as long as its cluster is down, and the commands that end that must get the node. So it holds one
/// lock for as long as it runs, and leaves at its next wait if a command holds the other. Null if it is held already.
std::unique_ptr<host::FileLock> try_lock_as_up(const host::Files& files);
bool is_up_running(const host::Files& files);
std::unique_ptr<host::FileLock> ask_up_to_give_way(const host::Files& files);
bool is_up_asked_to_give_way(const host::Files& files);

}  // namespace etcdboot::node
