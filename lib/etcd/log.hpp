#pragma once

#include <string>
#include <string_view>

/// Finds in etcd's log, bare or as the kubelet keeps it, why etcd exited.
namespace etcdboot::etcd {

/// After the line that names a crash, Go prints every thread's stack. That line is looked for in this many bytes.
constexpr std::size_t longest_crash_log = 4U << 20U;

/// etcd's fatal error or panic, or "".
std::string fatal_line(std::string_view log);
std::string last_line(std::string_view log);
/// The fatal line, or else the last line.
std::string exit_message(std::string_view log);
/// The cause of an exit, as etcd's log names it.
enum class ExitCause {
  unknown,
  wal,
  database,
  removal,
  lost_data,
  other_data,
  port,
  address,
  flag,
  file,
  disk_space,
  version,
  downgrade
};
ExitCause exit_cause_in(const std::string& line);

/// Whether a log line says that the WAL's content is damaged.
bool says_wal_damaged(const std::string& line);
/// Whether a log line says that `force-new-cluster` has left no voter, as it does on a learner.
bool says_no_voter(const std::string& line);
/// Whether a log line says that the cluster has removed this member.
bool says_removed(const std::string& line);

}  // namespace etcdboot::etcd
