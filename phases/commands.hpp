#pragma once

#include <string>
#include <vector>

#include "lib/diag/error.hpp"
#include "lib/doc/value.hpp"

/// Every command. Each returns its report, which `cmd` prints as text or JSON, or throws an Error.
namespace etcdboot::phases {

class Run;

struct Report {
  doc::Value data = doc::Value::map();
  Exit status = Exit::ok;
};

/// A phase of init or join. A name with a slash belongs to a group.
struct PhaseInfo {
  std::string name;
  std::string help;
  /// Another name for it.
  std::string alias = {};
};
std::vector<PhaseInfo> init_phases();
std::vector<PhaseInfo> join_phases();

Report init(Run& run);
Report join(Run& run);
Report invite(Run& run);
Report reset(Run& run);
Report apply(Run& run);
Report recover(Run& run);
Report defrag(Run& run);

Report status(Run& run);
Report list_members(Run& run);
Report remove_member(Run& run);

Report validate_config(Run& run);
Report explain_config(Run& run);
Report view_config(Run& run);
Report upload_config(Run& run);

Report check_expiration(Run& run);
Report renew_certificates(Run& run);

Report save_snapshot(Run& run);
Report snapshot_status(Run& run);
Report restore_snapshot(Run& run);

}  // namespace etcdboot::phases
