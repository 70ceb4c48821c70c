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

}  // namespace etcdboot::node
