#pragma once

#include "lib/cluster/invite.hpp"
#include "phases/decide/up.hpp"

namespace etcdboot::phases {

/// Looks at the node, the inventory and the cluster for `up`, as often as it is asked. Nothing here writes.
class UpObserver {
 public:
  UpObserver(const World& world, UserConfig user, std::string invite_file);

  /// Throws if the config is not valid, or a node that needs the CA lacks it.
  UpView look();

  // As of the last look.

  /// The given config, with what the node's slot adds; and also with what its invite does.
  const UserConfig& user() const { return user_; }
  UserConfig invited_user() const;
  /// It is read only where it is needed, since it may be deleted or expired by the next boot.
  const std::optional<cluster::Invite>& invite() const { return invite_; }
  const std::string& invite_file() const { return invite_file_; }

 private:
  render::Plan draft_for(const NodeView& node, Diagnostics& diagnostics) const;
  void look_at_node(UpView& view);
  void follow_host(UpView& view) const;
  void find_certificates(UpView& view, pki::Needs needs) const;
  void look_at_cluster(UpView& view);
  bool needs_invite(const NodeView& node) const;

  const World& world_;
  UserConfig given_;
  UserConfig user_;
  std::string invite_file_;
  std::optional<cluster::Invite> invite_;
  /// The config in etcd, when a quorum last told it.
  std::optional<std::string> stored_config_;
  /// Reading a volume takes long, so it is read again only if it is another, or the CA is.
  std::optional<VolumeView> volume_;
  std::string volume_key_;
};

/// The mounts that the data of these members should lie in, and that are not there.
Strings missing_mounts_of(const World& world, const std::vector<member::Spec>& members);

}  // namespace etcdboot::phases
