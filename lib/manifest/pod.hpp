#pragma once

#include <string>
#include <vector>

#include "lib/flags/context.hpp"
#include "lib/member/spec.hpp"

namespace etcdboot::manifest {

/// A member that begins as a learner needs longer to become ready.
enum class StartupProbe { for_voter, for_learner };

/// The static pod, as kubeadm 1.34 writes it except for `enableServiceLinks` and the probes' paths and host.
doc::Value build_pod(const flags::Settings& settings, const std::string& image, const flags::Release& release,
                     const std::vector<config::Volume>& volumes, StartupProbe startup);

/// A pod that runs `command` once in the member's image, on the host network. If the member names etcd by an absolute
/// path, that folder comes first in PATH.
doc::Value build_helper_pod(const std::string& name, const member::Spec& member, const Strings& command,
                            std::vector<config::Volume> volumes);

}  // namespace etcdboot::manifest
