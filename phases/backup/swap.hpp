#pragma once

#include <functional>

#include "phases/commands.hpp"
#include "phases/common/certificates.hpp"
#include "phases/common/local.hpp"
#include "phases/common/pod.hpp"
#include "phases/common/recall.hpp"

/// What restore and recover share: each prepares new data beside the old, and swaps it in to found a one-member
/// cluster.
namespace etcdboot::phases {

struct Refounding {
  render::Plan plan;
  Certificates certificates;
  node::State next;
};

/// Renders this node as a sealed member that has no peers, and checks the host for `bytes` of new data.
Refounding plan_refounding(Run& run, const Local& local, Recalled recalled, const Diagnostics& earlier,
                           std::uint64_t bytes);

/// Runs `stage_data`, which fills the staging folder, and swaps the result in. Until the new member has started, a
/// failure puts the old data, certificates and manifest back.
etcd::Status refound(Run& run, const Local& local, const Refounding& refounding, const std::string& inputs,
                     const std::function<void(Pod&)>& stage_data);

/// Finishes or undoes a restore or recover that a kill cut short. Returns the new member's status if it finished one
/// of this command with these inputs, which leaves nothing to do.
std::optional<etcd::Status> resume_refounding(Run& run, const std::optional<node::Journal>& journal,
                                              const std::string& inputs);

/// The report, and what to do about the `former` members.
Report refounding_report(const Run& run, const etcd::Status& status, const Strings& former);

}  // namespace etcdboot::phases
