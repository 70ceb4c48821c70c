#pragma once

#include <string>
#include <vector>

#include "lib/flags/context.hpp"

namespace etcdboot::manifest {

/// The static pod, as kubeadm 1.34 writes it but for `enableServiceLinks` and the probes' paths and host.
doc::Value build_pod(const flags::Settings& settings, const std::string& image, const flags::Release& release,
                     const std::vector<config::Volume>& volumes, bool begins_as_learner);

/// A pod that runs `command` once, on the host network.
doc::Value build_helper_pod(const std::string& name, const std::string& image, const Strings& command,
                            const std::vector<config::Volume>& volumes);

}  // namespace etcdboot::manifest
