#include "phases/snapshot/plan_prune.hpp"

#include "lib/backup/retention.hpp"
#include "lib/cluster/backup_trust.hpp"

namespace etcdboot::phases {
namespace {

// A file goes once there is a sound one that `replaces` it.
Strings replaced_files(
    const backup::Listing& listing, backup::TrustFile::Kind kind, const PruneRequest& request,
    const std::function<bool(const backup::TrustFile& old, const backup::TrustFile& next)>& replaces) {
  auto own = backup::trust_files_in(listing, kind);
  std::erase_if(own, [&](const backup::TrustFile& each) { return each.history != request.history; });
  Strings names;
  for (const auto& old : own) {
    const auto is_heir = [&](const backup::TrustFile& next) {
      return replaces(old, next) && request.is_sound(next.name());
    };
    if (std::any_of(own.rbegin(), own.rend(), is_heir)) names.push_back(old.name());
  }
  return names;
}

}  // namespace

Strings surplus_files(const backup::Listing& listing, const PruneRequest& request) {
  using File = backup::TrustFile;
  Strings names;
  const auto own = backup::of_history(backup::snapshots_in(listing), request.history, request.now);
  const auto is_sound = [&](const backup::Snapshot& each) { return request.is_sound(each.name()); };
  for (const auto& each : backup::to_prune(own, request.settings.keep, is_sound)) names.push_back(each.name());

  // Nodes whose ca.crt differ each store a record, and would delete each other's at every pass but for the day's grace.
  append(names, replaced_files(listing, File::Kind::record, request, [&](const File& old, const File& next) {
           return next.tag == request.record_tag && next.time > old.time && old.time < request.now - 24h / 1s;
         }));
  // A recipient that has been taken out must not find the CA's key. A key's tag is its CA's, and then the recipients'.
  const auto recipients = cluster::tag_of(request.settings.recipients);
  append(names, replaced_files(listing, File::Kind::ca_key, request, [&](const File& old, const File& next) {
           return next.tag == old.tag.substr(0, 8) + recipients && (next.tag != old.tag || next.time > old.time);
         }));

  std::size_t segments_left = 300;
  const backup::SegmentDates old{request.history, 0, request.start_of_changes};
  for (const auto& [name, size] : listing) {
    // The signature of a segment that is missing stays, and shows the hole.
    if (name.starts_with(backup::changes_folder)) {
      if (segments_left == 0 || !old.has(name) || listing.contains(backup::signed_name(name))) continue;
      --segments_left;
      names.push_back(name);
      continue;
    }
    const auto file = backup::signed_name(name);
    const auto dated = backup::date_and_history(name);
    // A listing is not of one moment, so it may have a new file's signature and not the file.
    if (!file.empty() && !listing.contains(file) && dated && dated->history == request.history &&
        dated->time < request.now - 1h / 1s)
      names.push_back(name);
  }
  return names;
}

}  // namespace etcdboot::phases
