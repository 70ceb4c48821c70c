#pragma once

#include <string>
#include <vector>

#include "lib/flags/context.hpp"
#include "lib/member/spec.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::manifest {

/// The static pod, as kubeadm 1.34 writes it except for `enableServiceLinks` and the probes' paths and host.
/// The kubelet ends an etcd that is not ready after `startup`.
doc::Value build_pod(const flags::Settings& settings, const std::string& image, const flags::Release& release,
                     const std::vector<config::Volume>& volumes, Duration startup);

/// A pod that runs `command` once in the member's image, on the host network. If the member names etcd by an absolute
/// path, that folder comes first in PATH.
doc::Value build_helper_pod(const std::string& name, const member::Spec& member, const Strings& command,
                            std::vector<config::Volume> volumes);

}  // namespace etcdboot::manifest
