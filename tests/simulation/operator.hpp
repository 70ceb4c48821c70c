#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/pki/certificate.hpp"
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {

/// How the cluster is, or was, founded.
struct Founding {
  enum class Method { alone, list, srv };

  Method method = Method::alone;
  std::size_t founders = 1;
  std::string image_tag = "3.5.16-0";

  auto operator<=>(const Founding&) const = default;
};

/// The person at the keyboard: what they keep off the nodes, and what they do by hand around a command.
/// Each function that returns a command has put its files on the node; nothing means that it could not.
class Operator {
 public:
  Operator(World& world, Founding founding);

  const Founding& founding() const { return founding_; }
  /// The nodes whose etcd serves clients.
  std::vector<Node*> serving_nodes();

  std::optional<Command> init(Node& node);
  std::optional<Command> up(Node& node);
  std::optional<Command> join(Node& node, bool replaces);
  /// With an invite, if the node has no CA key.
  std::optional<Command> with_certificates(Node& node, Command command);
  std::optional<Command> restore(Node& node);
  /// Of this flag, and of backups to a folder that is each node's own.
  Command upload_for_timers(Node& node, const std::string& flag);
  Command upload_image(Node& node, const std::string& tag);

  /// `recover` and `snapshot restore` cannot tell a member that is gone from one that is out of reach. So before
  /// either, each host that these nodes could not find running is destroyed. In the story of histories they return.
  void destroy_unreachable(const std::vector<Node*>& nodes);
  /// Keeps the CA and a snapshot that a command has made.
  void collect_from(const Node& node);

  pki::Pair authority;
  /// False once a rotation may have made that CA an old one.
  bool hands_out_ca = true;
  /// Whether some invites are so short that they end before or during their use.
  bool is_hasty = false;
  std::string snapshot;
  /// Whether a flag that kills etcd may be in the stored config, or in a snapshot's.
  bool has_uploaded_bad_flag = false;

 private:
  std::string config() const;
  void put_authority(Node& node) const;
  bool would_found_anew() const;
  bool put_invite(Node& node);

  World& world_;
  Founding founding_;
};

constexpr const char* snapshot_file = "/root/snapshot.db";

}  // namespace etcdboot::sim
