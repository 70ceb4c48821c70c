#pragma once

#include <string>

#include "lib/host/files.hpp"

/// The drop-in that keeps another tool's service from starting. `systemctl mask` would fail where the unit's file is in
/// /etc, and a rerun of that tool writes the file anew and enables it.
namespace etcdboot::supervisor {

/// What every tool calls its unit.
constexpr const char* usual_service = "etcd.service";

enum class Guard {
  /// The service starts only while our unit's file is not there, so one rename decides which of the two starts.
  while_ours_is_there,
  /// It holds after a reset too, when the service would found an empty cluster.
  for_good,
};

std::string guard_file(const std::string& service);
void write_guard(const host::Files& files, const std::string& service, Guard guard);
bool is_guarded(const host::Files& files, const std::string& service);

}  // namespace etcdboot::supervisor
