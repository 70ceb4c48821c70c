#pragma once

#include "lib/cluster/invite.hpp"
#include "phases/up/plan.hpp"
#include "phases/views/credentials.hpp"

namespace etcdboot::phases {

/// Looks at the node, the inventory and the cluster for `up`, as often as it is asked. Nothing here writes.
class UpObserver {
 public:
  UpObserver(const World& world, UserConfig user, std::string invite_file);

  /// Throws if the config is not valid, or a node that needs the CA lacks it.
  UpView look();

  // The accessors below give what the last `look` found.

  /// The given config, with what the node's slot adds; and also with what its invite does.
  const UserConfig& user() const { return user_; }
  UserConfig invited_user() const;
  /// The invite is read only where it is needed, since it may be deleted or expired by the next boot.
  const std::optional<cluster::Invite>& invite() const { return invite_; }
  const std::string& invite_file() const { return invite_file_; }
  /// Whether the invite has been read, and etcd has not given its keys.
  bool lacks_keys() const { return unopened_ && !invite_; }

  /// etcd has found that the data lacks writes which its member has acknowledged. Every later look says so.
  void note_lost_writes() { has_lost_writes_ = true; }
  bool has_lost_writes() const { return has_lost_writes_; }

 private:
  render::Plan draft_for(const NodeView& node, Diagnostics& diagnostics) const;
  void look_at_node(UpView& view);
  void follow_host(UpView& view) const;
  void find_certificates(UpView& view, pki::Needs needs) const;
  void look_at_cluster(UpView& view);
  etcd::Id look_at_copies(UpView& view, std::vector<etcd::PeerAnswer> answers, const Credentials& credentials);
  const VolumeView& read_data(const UpView& view);
  void look_at_invite(const NodeView& node);

  const World& world_;
  UserConfig given_;
  UserConfig user_;
  std::string invite_file_;
  bool has_tried_invite_ = false;
  std::optional<cluster::Invite> unopened_;
  std::optional<cluster::Invite> invite_;
  /// The config in etcd, when a quorum last told it.
  std::optional<std::string> stored_config_;
  /// Reading a volume takes long, so it is read again only if the volume or the CA has changed.
  VolumeView volume_;
  std::string volume_key_;
  bool has_lost_writes_ = false;
};

}  // namespace etcdboot::phases
