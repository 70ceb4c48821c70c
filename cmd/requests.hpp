#pragma once

#include "cmd/actions.hpp"
#include "lib/backup/chain.hpp"
#include "lib/layers/user_config.hpp"
#include "phases/engine/phase_list.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {
struct SnapshotChoice;
}

/// The parts that several commands' requests share. Each throws an invalid-usage Error for a value that it cannot read.
namespace etcdboot::cmd {

phases::Controls controls_in(const Arguments& arguments);
phases::ConfigSources config_in(const Arguments& arguments);
net::Urls endpoints_in(const Arguments& arguments);
phases::ClusterTarget target_in(const Call& call, phases::Fallback fallback = phases::Fallback::variables);
/// For the commands that work on any etcd.
inline phases::ClusterTarget any_etcd_in(const Call& call) {
  return target_in(call, phases::Fallback::variables_and_other_etcd);
}
phases::PhaseChoice phases_in(const Arguments& arguments);
/// The value of `--ca-pin`, or "".
std::string pin_in(const Arguments& arguments);
/// The value of a flag such as `--within 30d`; nothing if it is not given.
std::optional<Duration> period_in(const Arguments& arguments, const std::string& flag);

/// A revision or a time. It tells the user what it takes a time to be.
std::optional<backup::At> moment_in(const Call& call, const std::string& flag);
phases::SnapshotChoice choice_in(const Call& call, std::string typed);

}  // namespace etcdboot::cmd
