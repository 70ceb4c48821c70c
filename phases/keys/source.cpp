#include "phases/keys/source.hpp"

#include "lib/etcd/live.hpp"
#include "phases/steps/node_files.hpp"

namespace etcdboot::phases {

ReadingMember connect_for_keys(Checker& checker) {
  const auto node = checker.observer.node(OnDamage::pass_over);
  auto& access = checker.observer.connect(node);
  return choose_reading_member(access.client, access.survey_briefly(checker.timeout()), node.identity.member_id);
}

KeySource::KeySource(Checker& checker, SnapshotFetcher& fetcher, bool is_live) : checker_(checker), fetcher_(fetcher) {
  if (is_live) {
    auto& [client, revision] = member_.emplace(connect_for_keys(checker));
    origin_ = client.endpoints().front().str();
    revisions_ = {etcd::oldest_revision(client, revision), revision};
    return;
  }
  fetched_ = fetcher.fetch();
  origin_ = fetched_.view.origin;
  revisions_ = etcd::revisions_in(database_.emplace(checker.world.files.unrooted(), fetched_.view.path));
}

backup::HistoryName KeySource::history() {
  if (!member_) return fetched_.view.history.name;
  return cluster::read_history(member_->client, member_->client.status().cluster_id).name;
}

// A watch has no pages: for each 1,000 revisions etcd reads all that follow, and no write gets in meanwhile. To send
// its database holds nobody up.
void KeySource::copy_if_far_behind(std::uint64_t after) {
  constexpr std::uint64_t longest_watch = 10'000;
  if (!member_ || database_ || revisions_.last - after <= longest_watch) return;
  const auto& scratch = *(fetched_.scratch = fetcher_.unpacker.make_scratch());
  download_to_scratch(checker_.world, member_->client, scratch, scratch.path("copy"), checker_.timeout());
  if (etcd::revisions_in(database_.emplace(scratch.files(), scratch.path("copy"))).oldest > after)
    throw etcd::Failure(etcd::Cause::compacted, "etcd has compacted the history that was being read");
}

void KeySource::for_each_change(std::uint64_t after, const etcd::OnChange& visit) {
  if (after >= revisions_.last) return;
  copy_if_far_behind(after);
  if (database_) return etcd::for_each_row(*database_, after + 1, revisions_.last, visit);
  if (member_) etcd::read_changes(member_->client, after, revisions_.last, checker_.timeout(), visit);
}

void KeySource::for_each_row(const etcd::KeyPatterns& keys, const etcd::OnChange& visit) {
  copy_if_far_behind(revisions_.oldest);
  if (database_) return etcd::for_each_row(*database_, 0, revisions_.last, visit);
  if (member_) etcd::scan_keys(member_->client, keys, revisions_.oldest, visit);
  for_each_change(revisions_.oldest, visit);
}

}  // namespace etcdboot::phases
