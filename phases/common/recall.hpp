#pragma once

#include "phases/common/given.hpp"
#include "phases/common/local.hpp"

/// Rendering a member that exists: from the shared config, the node's layer and what is given now.
namespace etcdboot::phases {

/// The given config, less any document that describes another node.
Given read_given_for_member(Run& run, const Local& local);
void keep_own_documents(Run& run, const Local& local, Given& given);
bool is_own_name(Run& run, const Local& local, const std::string& name);

/// Brings the shared config in `local.state` up to date: the stored one from etcd if `client` is not null, and on a
/// node that kubeadm made its ClusterConfiguration, if the API server answers.
void refresh_shared_config(const Run& run, Local& local, etcd::Client* client);

/// Gives the state a layer if it has none, by adopting the manifest. Returns what was adopted.
Strings adopt_if_unknown(Run& run, Local& local);

struct Recalled {
  render::Inputs inputs;
  /// The state to save once the member runs with them.
  node::State next;
};

enum class LostAddress { refuse, detect_anew };
/// `seat` is the member as the cluster lists it, if that is known.
Recalled recall(Run& run, const Local& local, const Given& given, const cluster::MemberHealth* seat,
                LostAddress lost = LostAddress::refuse);

}  // namespace etcdboot::phases
