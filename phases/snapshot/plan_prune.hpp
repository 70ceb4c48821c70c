#pragma once

#include <functional>

#include "lib/backup/names.hpp"
#include "lib/backup/settings.hpp"

namespace etcdboot::phases {

struct PruneRequest {
  backup::HistoryName history;
  backup::Settings settings;
  std::time_t now = 0;
  /// The tag of the record that this node would store, or "".
  std::string record_tag = {};
  /// Whether a member has signed the file of this name, and it is whole.
  std::function<bool(const std::string&)> is_sound = {};
  /// The segments from before this date go.
  std::time_t start_of_changes = 0;
};

/// The files of this history that a store has no more use for, the oldest snapshots first. A signature is named only if
/// its file is gone. So that a pass stays short, only so many segments are named at a time.
Strings surplus_files(const backup::Listing& listing, const PruneRequest& request);

}  // namespace etcdboot::phases
