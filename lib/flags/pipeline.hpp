#pragma once

#include <vector>

#include "lib/flags/context.hpp"

namespace etcdboot::flags {

/// The final flags, from the defaults for the etcd version and `layers`, low to high, cluster-wide ones first.
/// Notices, and all that would stop etcd, go to `diagnostics`.
Settings resolve(const std::vector<Layer>& layers, const Context& context, Diagnostics& diagnostics);

/// Those of these final flags without which the rules refuse less.
Strings unfit_flags(const Settings& settings, const Context& context);

/// Where the kubelet probes the member.
net::Url probe_url(const Settings& settings);

}  // namespace etcdboot::flags
