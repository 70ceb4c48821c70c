#pragma once

#include "lib/flags/context.hpp"

namespace etcdboot::flags {

/// Rewrites the hosts in cluster-wide URLs to this node's addresses. Call it before the node's own layers are merged,
/// which are never rewritten. Advertised hosts among `own_hosts` stay as they are.
void localize(Settings& settings, const Context& context, const Strings& own_hosts);

/// Removes repeats and empty items from every list of URLs.
void collapse_urls(Settings& settings);

/// Adds a plain-HTTP metrics listener on loopback if the kubelet has none to probe.
void ensure_probe_listener(Settings& settings, const Context& context);

}  // namespace etcdboot::flags
