#include "phases/snapshot/prune.hpp"

#include <fmt/core.h>

#include "lib/backup/retention.hpp"
#include "phases/snapshot/plan_prune.hpp"

namespace etcdboot::phases {
namespace {

// One file that is held must not keep the others, but a store that does not answer would only be waited for again.
void for_each_despite_refusals(const World& world, const Strings& names,
                               const std::function<void(const std::string&)>& work) {
  std::vector<Error> refusals;
  for (const auto& name : names) {
    try {
      work(name);
    } catch (const Error& error) {
      world.cancellation.check();
      refusals.push_back(error);
      if (error.id() == ProblemId::backup_unreachable) break;
    }
  }
  if (refusals.size() > 1)
    throw refusals.front().followed_by(fmt::format("{} more could not be deleted", refusals.size() - 1));
  if (!refusals.empty()) throw Error(refusals.front());
}

}  // namespace

bool Pruner::is_sound(const std::string& name) {
  try {
    return name == expected_ || store_.is_sound(name, writer_.signers());
  } catch (const Error& error) {
    // A signature may have been archived with its snapshot, or another node may have pruned it just now.
    if (error.id() != ProblemId::backup_archived) {
      store_.list_again();
      if (store_.listing().contains(backup::signature_name(name))) throw;
    }
    return store_.listing().contains(name);
  }
}

std::time_t Pruner::start_of_changes() {
  if (start_of_changes_) return *start_of_changes_;
  const auto now = world_.clock.now();
  auto all = backup::snapshots_in(store_.listing());
  if (const auto expected = backup::Snapshot::parse(expected_)) all.push_back(*expected);
  const auto own = backup::of_history(all, history_, now);
  const auto start = [&](const std::function<bool(const backup::Snapshot&)>& counts) {
    return backup::start_of_changes(own, store_.settings().keep, now, counts);
  };
  // The signatures are read only if the names leave anything to delete.
  const auto by_names = start([](const backup::Snapshot& /*each*/) { return true; });
  const bool has_old = by_names != 0 && !store_.list_segments({history_, 0, by_names}).empty();
  return start_of_changes_.emplace(has_old ? start([&](const backup::Snapshot& each) { return is_sound(each.name()); })
                                           : 0);
}

Strings Pruner::surplus(backup::Listing more) {
  const auto start = start_of_changes();
  // A copy, since a look at a signature may list the store again.
  auto listing = store_.listing();
  listing.merge(more);
  const auto wanted = writer_.wanted_files();
  return surplus_files(listing,
                       {history_, store_.settings(), world_.clock.now(), wanted.empty() ? "" : wanted.front().tag,
                        [&](const std::string& name) { return is_sound(name); }, start});
}

bool Pruner::has_work(const std::string& expected) {
  expected_ = expected;
  return !surplus(expected.empty() ? backup::Listing() : backup::Listing{{expected, 0}}).empty();
}

void Pruner::run() {
  bool is_versioned = false;
  std::optional<Error> failure;
  try {
    for_each_despite_refusals(world_, surplus(), [&](const std::string& name) {
      if (store_.remove(name)) is_versioned = true;
      if (backup::Snapshot::parse(name)) deleted.push_back(name);
      const auto said = "deleted " + store_.settings().place_of(name);
      name.starts_with(backup::changes_folder) ? world_.events.detail(said) : world_.events.step(said);
    });
  } catch (const Error& error) {
    world_.cancellation.check();
    failure = error;
  }
  if (is_versioned) free_versions();
  if (failure) throw Error(*failure);
}

// Only what retention would drop is freed. Whoever else has deleted a backup, its version may be all that is left of
// it. Keys that may not do this are a choice that guards the backups, so that is no failure.
void Pruner::free_versions() {
  try {
    const auto hidden = store_.files().hidden({history_, 0, start_of_changes()});
    backup::Listing gone;
    for (const auto& [name, versions] : hidden) gone.emplace(name, 0);
    Strings names;
    for (const auto& name : surplus(std::move(gone))) {
      for (const auto& each : {name, backup::signature_name(name)}) {
        if (hidden.contains(each)) names.push_back(each);
      }
    }
    for_each_despite_refusals(world_, names, [&](const std::string& name) {
      for (const auto& version : hidden.at(name)) store_.files().remove_version(name, version);
    });
    if (!names.empty()) world_.events.step("the bucket is versioned, so their old versions were deleted too");
  } catch (const Error& error) {
    world_.cancellation.check();
    const auto& first = error.problems().front();
    versions_fault = first.what;
    world_.events.warn("the bucket is versioned, and keeps the bytes of what is pruned: " + first.what + "; " +
                       first.fix);
  }
}

}  // namespace etcdboot::phases
