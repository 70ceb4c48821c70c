#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "lib/cluster/history.hpp"
#include "lib/node/state.hpp"
#include "lib/pki/bundle.hpp"

/// The work in progress on this node. It is written before each step that a later command must know of. A member is
/// recorded as the text of its manifest or unit. A `stamp` goes into the names of what the work sets aside, and
/// `inputs` is a digest that tells a rerun from a different command.
namespace etcdboot::node {

/// A founder that may have been started.
struct InitRecord {
  std::string member;
  /// The peer URLs of all founders; empty if a discovery service supplies them.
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
  /// 0 until etcd has answered the request to add the member.
  etcd::Id member_id = 0;
  std::string member = {};
  net::Urls peer_urls = {};
  net::Urls endpoints = {};
  std::string inputs = {};
  std::string stamp = {};
  /// The state to save on success.
  State next = {};
};

/// Certificates that were replaced. An undo restores one only if the disk still holds its replacement.
struct ReplacedCertificates {
  /// The replaced certificates and their keys, but never the CA key.
  pki::Bundle old = {};
  /// The replacements, without their keys.
  std::map<pki::Role, std::string> written = {};
};

struct ApplyRecord {
  enum class Stage { restarting, moving, undoing };

  Stage stage = Stage::restarting;
  etcd::Id member_id = 0;
  std::string old_member = {};
  std::string new_member = {};
  /// The old flags, plus the changes that cannot be undone: a new minor version, or the data's new location.
  std::string fallback_member = {};
  net::Urls old_peer_urls = {};
  /// Empty if the peer URLs do not change.
  net::Urls new_peer_urls = {};
  /// The client URLs of the other voters.
  net::Urls endpoints = {};
  bool had_quorum = true;
  ReplacedCertificates certificates = {};
  /// The snapshot that was taken before an upgrade.
  std::string snapshot = {};
  std::string stamp = {};
  State next = {};
  /// The id of the upload or record of trust that this change applies, if that is the change's only cause.
  std::string upload = {};
};

/// A restore or a recovery.
struct RestoreRecord {
  /// In order: new data is prepared; the old data is set aside; the new data moves in; the member may have been
  /// started.
  enum class Stage { staging, clearing, installing, starting, undoing };

  bool is_recovery = false;
  Stage stage = Stage::staging;
  /// "" if no manifest or unit was installed.
  std::string old_member = {};
  std::string new_member = {};
  /// Whether `clearing` set anything aside.
  bool had_data = false;
  /// The new data's revision; 0 if it is not known. A lock with a higher revision did not come with the data, so a live
  /// node holds it.
  std::uint64_t revision = 0;
  ReplacedCertificates certificates = {};
  std::string inputs = {};
  std::string stamp = {};
  State next = {};
  /// The new history. It still lacks its name and the time of its fork.
  cluster::History history = {};
};

/// A reset that has begun to stop the member.
struct ResetRecord {
  std::string member;
  std::string stamp = {};
  etcd::Id member_id = 0;
  bool was_installed = true;
  /// Whether a quorum has confirmed that the member is not listed.
  bool has_left = false;
  bool removes_ca = false;
};

/// A member on its way from another tool's service to our unit, or back.
struct AdoptRecord {
  bool gives_back = false;
  std::string our_member = {};
  /// The lines of the drop-in that our unit gets.
  Strings priorities = {};
  /// The state of the node with our unit, which also names the service.
  State next = {};
};

using Journal = std::variant<InitRecord, SealRecord, JoinRecord, ApplyRecord, RestoreRecord, ResetRecord, AdoptRecord>;

/// The command that began the work, such as "snapshot restore".
std::string command_of(const Journal& journal);

bool has_journal(const host::Files& files);
/// Throws an Error if the journal is damaged, or from a newer etcdboot.
std::optional<Journal> load_journal(const host::Files& files);
void save_journal(const host::Files& files, const Journal& journal);
void clear_journal(const host::Files& files);

}  // namespace etcdboot::node
