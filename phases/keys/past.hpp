#pragma once

#include "phases/engine/executor.hpp"
#include "phases/keys/plan.hpp"
#include "phases/keys/source.hpp"

namespace etcdboot::phases {

KeyState state_of(const etcd::Change& put);

/// The keys that a request names, as they were at its moment. Their values lie in a scratch folder.
class PastKeys {
 public:
  /// Reads what an earlier run has saved, or else the member's history, or else the store. What is from the member it
  /// saves on this host, since a compaction may take it before the user has answered.
  PastKeys(const Executor& executor, const KeysRequest& request, const UserConfig& user, ReadingMember& member);

  const backup::Moment& moment() const { return moment_; }
  const std::string& origin() const { return origin_; }
  const KeyStates& states() const { return states_; }
  std::string value_of(const std::string& key) const;
  /// What a user must agree to before the snapshot is used, or "".
  const std::string& question() const { return question_; }
  /// The file in which they are saved, or "".
  const std::string& saved() const { return saved_; }

 private:
  void collect(const etcd::Changes& puts);
  std::string record_of(const std::string& key) const;
  void read_snapshot(const UserConfig& user, const SnapshotChoice& choice);
  bool read_saved(const std::string& file);
  bool read_member(ReadingMember& member);
  void save(const std::string& file);

  const Executor& executor_;
  const World& world_;
  etcd::KeyPatterns keys_;
  std::unique_ptr<node::Scratch> scratch_;
  std::unique_ptr<host::Reader> records_;
  /// The offset and the size of each key's record.
  std::map<std::string, std::pair<std::uint64_t, std::size_t>> places_;
  KeyStates states_;
  backup::Moment moment_;
  std::string origin_;
  std::string question_;
  std::string saved_;
};

}  // namespace etcdboot::phases
