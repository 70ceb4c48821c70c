#pragma once

#include "phases/snapshot/backup.hpp"
#include "phases/views/chain.hpp"

/// Saves the changes since the chain's end as one segment. Overlaps do no harm, so this needs no lock; and it keeps
/// nothing in etcd, where each write would be one more change.
namespace etcdboot::phases {

struct Captured {
  /// The last revision that can be restored, or 0.
  std::uint64_t revision = 0;
  /// Whether that was the cluster's present revision.
  bool is_present = false;
  /// Why a snapshot is due, or "".
  std::string need = {};
  /// The date of the newest snapshot that it has seen.
  std::time_t base_time = 0;
  /// `etcd::read_auth_state`, or 0.
  std::uint64_t auth = 0;
};

class Capture {
 public:
  /// Looks at the store and the cluster, and changes nothing. `writer` must be able to sign.
  Capture(const World& world, BackupWriter& writer, const etcd::Client& client, const cluster::Survey& survey,
          etcd::Id own_member);

  bool has_work() const { return !starts_.empty() && starts_.front().revision < member_.revision; }
  /// For use within a step.
  void save(const Executor& executor);
  const Captured& result() const { return result_; }

 private:
  /// A revision after which a segment may begin.
  struct Start {
    std::uint64_t revision = 0;
    std::string tag = {};
    enum class Kind {
      /// Before the snapshot. From there no revision is left out between it and the one before.
      early,
      end_of_chain,
      /// After a hole. From there a snapshot that takes long to save still finds the changes that follow it.
      loose,
    } kind = Kind::loose;
  };

  std::optional<backup::Base> newest_base(std::time_t until) const;
  Start start_after(const std::string& name, Start::Kind kind) const;
  void find_starts(const backup::Base& base, const cluster::Survey& survey);
  void find_early_start(const backup::Base& base);
  std::string find_unseen_change(const backup::Base& base, const cluster::Survey& survey);
  /// Drops the starts, up to the first that etcd can serve.
  void skip_lost_starts();
  void drop_start(const std::string& why);
  /// False if the cluster's changes do not go on from `start`.
  bool save_from(const Executor& executor, const Start& start);

  const World& world_;
  BackupWriter& writer_;
  StoredChain chain_;
  ReadingMember member_;
  std::time_t now_;
  /// The best first.
  std::vector<Start> starts_;
  Captured result_;
};

/// For a command that is about to compact, within its step: the cluster's present revision, once the store has all up
/// to that. If it cannot be saved there is a warning.
std::uint64_t save_changes_before_compaction(Executor& executor, const NodeView& node, const cluster::Survey& survey);

}  // namespace etcdboot::phases
