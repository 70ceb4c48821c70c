#pragma once

#include "phases/env/client_files.hpp"
#include "phases/views/cluster.hpp"

/// `env` and `config print external`: what other programs need to reach the cluster. Neither changes anything.
namespace etcdboot::phases {

struct ClientSettings {
  net::Urls endpoints;
  /// All empty for plain HTTP.
  ClientFiles files;
  /// For etcdctl: whether it takes ETCDCTL_API. From 3.6 it warns of that.
  bool names_api = false;
};

/// The settings for etcdctl on this host. No member is asked.
ClientSettings etcdctl_settings(const World& world, const ClusterTarget& target);

struct ExternalReport {
  ClientSettings settings;
  /// Whether a quorum has confirmed the members.
  bool is_confirmed = false;
};
/// The settings for API servers on other hosts. Throws if no member answers, or no voter has a URL for them.
ExternalReport external_settings(const World& world, const ClusterTarget& target, Duration timeout);

}  // namespace etcdboot::phases
