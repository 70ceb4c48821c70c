#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "lib/cluster/history.hpp"
#include "lib/node/state.hpp"
#include "lib/pki/bundle.hpp"

/// The work in progress on this node. It is on disk before each step that a later command must know of.
/// Members stand in it as the text of their definition. A `stamp` names what the work sets aside, and `inputs` is a
/// digest that tells a rerun from another command.
namespace etcdboot::node {

/// A founder that may have been started.
struct FoundRecord {
  std::string member;
  /// The peer URLs of all founders; none where a discovery service tells.
  net::Urls founders = {};
  /// The config to store and the node's layer over it, if this init stores one.
  State next = {};
};

struct SealRecord {
  std::string unsealed;
  std::string sealed;
};

struct JoinRecord {
  enum class Stage { adding, starting, promoting, undoing };

  Stage stage = Stage::adding;
  /// 0 until the add is answered.
  etcd::Id member_id = 0;
  std::string member = {};
  net::Urls peer_urls = {};
  net::Urls endpoints = {};
  std::string inputs = {};
  std::string stamp = {};
  /// The state to save on success.
  State next = {};
};

/// Certificates that were replaced. One comes back only while the disk still holds its successor.
struct ReplacedCertificates {
  /// Never with the CA key.
  pki::Bundle old = {};
  /// The successors, without their keys.
  std::map<pki::Role, std::string> written = {};
};

struct ChangeRecord {
  enum class Stage { restarting, moving, undoing };

  Stage stage = Stage::restarting;
  etcd::Id member_id = 0;
  std::string old_member = {};
  std::string new_member = {};
  /// The old flags with what cannot be taken back: a new minor, or the data's new place.
  std::string fallback_member = {};
  net::Urls old_peer_urls = {};
  /// None if they stay.
  net::Urls new_peer_urls = {};
  /// The other voters.
  net::Urls endpoints = {};
  bool had_quorum = true;
  ReplacedCertificates certificates = {};
  /// Taken before an upgrade.
  std::string snapshot = {};
  std::string stamp = {};
  State next = {};
  /// The id of the upload or record of trust that the change takes up, if it comes from nothing else.
  std::string upload = {};
};

/// A restore or a recovery.
struct RestoreRecord {
  /// New data is prepared; the old moves aside; the new moves in; the member may have been started on it.
  enum class Stage { staging, clearing, installing, starting, undoing };

  bool is_recovery = false;
  Stage stage = Stage::staging;
  /// "" if none was installed.
  std::string old_member = {};
  std::string new_member = {};
  /// Whether `clearing` set anything aside.
  bool had_data = false;
  /// The new data's revision, above which a lock is a living node's; 0 if it is not known.
  std::uint64_t revision = 0;
  ReplacedCertificates certificates = {};
  std::string inputs = {};
  std::string stamp = {};
  State next = {};
  /// The one that begins, yet without its name and the time of its fork.
  cluster::History history = {};
};

/// A reset that has begun to stop the member.
struct LeaveRecord {
  std::string member;
  std::string stamp = {};
  etcd::Id member_id = 0;
  bool was_installed = true;
  /// Whether a quorum has confirmed that the member is not listed.
  bool has_left = false;
  bool removes_ca = false;
};

using Journal = std::variant<FoundRecord, SealRecord, JoinRecord, ChangeRecord, RestoreRecord, LeaveRecord>;

/// The command that began the work, such as "snapshot restore".
std::string command_of(const Journal& journal);

bool has_journal(const host::Files& files);
/// Throws an Error if it is damaged, or from a newer etcdboot.
std::optional<Journal> load_journal(const host::Files& files);
void save_journal(const host::Files& files, const Journal& journal);
void clear_journal(const host::Files& files);

}  // namespace etcdboot::node
