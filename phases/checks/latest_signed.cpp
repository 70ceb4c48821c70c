#include "phases/checks/latest_signed.hpp"

#include <fmt/core.h>

namespace etcdboot::phases {
namespace {

using cluster::Signer;

constexpr const char* name_one = "if you know it to be yours, name it in place of `latest`";

bool is_wrongly_plain(const backup::Snapshot& snapshot, const Provenance& provenance) {
  return !snapshot.is_encrypted && provenance.has_recipients(snapshot.history);
}

// As an earlier release has saved them.
bool is_merely_unsigned(const backup::Snapshot& snapshot, const Provenance& provenance) {
  return provenance.signer_of(snapshot) == Signer::nobody && !is_wrongly_plain(snapshot, provenance);
}

bool is_own_history(const backup::HistoryName& name, const LatestRequest& request) {
  return request.own.name.cluster_id != 0 && cluster::compare({{name}}, {request.own}) == cluster::Relation::same;
}

std::string why_passed_over(const backup::Snapshot& snapshot, const Provenance& provenance) {
  const auto signer = provenance.signer_of(snapshot);
  return describe_signer(signer) + (is_wrongly_plain(snapshot, provenance) ? ", and is not encrypted" : "");
}

}  // namespace

StoreView only_eligible(const StoreView& store, const Provenance& provenance, const LatestRequest& request) {
  StoreView eligible{store.place};
  std::vector<backup::Snapshot> last_resort;
  bool has_signed = false;
  for (auto& [name, snapshots] : by_history(store.snapshots)) {
    auto rest = snapshots;
    while (!snapshots.empty() && provenance.signer_of(snapshots.back()) != Signer::member) snapshots.pop_back();
    append(eligible.snapshots, snapshots);
    has_signed = has_signed || !snapshots.empty();
    if (!snapshots.empty()) continue;
    std::erase_if(rest, [&](const backup::Snapshot& each) { return !is_merely_unsigned(each, provenance); });
    append(!request.wanted.empty() || is_own_history(name, request) ? eligible.snapshots : last_resort, rest);
  }
  if (!has_signed) append(eligible.snapshots, last_resort);
  if (!eligible.snapshots.empty() || store.snapshots.empty()) return eligible;
  const auto& newest = store.snapshots.back();
  throw Error(Exit::preflight, ProblemId::unsigned_snapshot,
              fmt::format("a member of this CA has signed none of the snapshots in {}; the newest, {}, {}", store.place,
                          newest.name(), why_passed_over(newest, provenance)),
              std::string(name_one) + "; --ca-pin names another CA that the store has");
}

LatestDoubts doubt_latest(const StoreView& store, const backup::Snapshot& chosen, const Provenance& provenance,
                          const LatestRequest& request) {
  if (is_wrongly_plain(chosen, provenance)) {
    throw Error(Exit::preflight, ProblemId::unsigned_snapshot,
                "the latest snapshot, " + chosen.name() + ", is not encrypted, and the backup settings have recipients",
                name_one);
  }
  LatestDoubts doubts;
  if (provenance.signer_of(chosen) == Signer::nobody) {
    doubts.question = chosen.name() +
                      " has no signature, as when an earlier release has saved it, so anybody who can write "
                      "to the store may have put it there. Restore it?";
  }
  for (const auto& each : store.snapshots) {
    if (each.name() <= chosen.name()) continue;
    if (each.history == chosen.history && provenance.signer_of(each) == Signer::other_ca) {
      throw Error(
          Exit::preflight, ProblemId::which_ca,
          each.name() + " is newer than " + chosen.name() + ", and " + describe_signer(Signer::other_ca),
          "if the CA has been rotated since, pass the new one's pin with --ca-pin; if not, name the older snapshot");
    }
    if (each.history == chosen.history) {
      doubts.warnings.push_back(each.name() + " is newer, and is passed over: it " + why_passed_over(each, provenance));
    } else if (doubts.question.empty() && request.wanted.empty() && !is_own_history(chosen.history, request) &&
               each.time > chosen.time && is_merely_unsigned(each, provenance)) {
      doubts.question = fmt::format(
          "{} is newer and of another history, and has no signature, as when an earlier release "
          "has saved it. Restore the signed {}?",
          each.name(), chosen.name());
    }
  }
  constexpr std::size_t most_warnings = 5;
  if (doubts.warnings.size() > most_warnings)
    doubts.warnings.erase(doubts.warnings.begin(), doubts.warnings.end() - most_warnings);
  return doubts;
}

std::string describe_signer(Signer signer) {
  switch (signer) {
    case Signer::member:
      return "is signed by a member";
    case Signer::nobody:
      return "has no signature";
    case Signer::forged:
      return "has a signature that is damaged, or is another file's";
    case Signer::other_ca:
      return "is signed under another CA";
    case Signer::client:
      return "is signed by a client, and not by a member";
    default:
      return "is signed by a member whose certificate had been revoked, or whose CA had been replaced";
  }
}

}  // namespace etcdboot::phases
