#pragma once

#include <vector>

#include "lib/flags/context.hpp"

namespace etcdboot::flags {

/// The final flags: the defaults for the etcd version, overridden by `layers`, which run from lowest to highest with
/// the cluster-wide ones first. Notices, and anything that would stop etcd, go to `diagnostics`.
Settings resolve(const std::vector<Layer>& layers, const Context& context, Diagnostics& diagnostics);

/// The flags in `settings` that this release rejects: removing each one leaves the rules fewer problems to report.
Strings rejected_flags(const Settings& settings, const Context& context);

/// Where the kubelet probes the member.
net::Url probe_url(const Settings& settings);

}  // namespace etcdboot::flags
