#include "phases/up/plan_data.hpp"

#include <fmt/core.h>

#include "phases/checks/histories.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/inventory.hpp"

namespace etcdboot::phases {
namespace {

using cluster::Relation;

etcd::Id cluster_of(const cluster::Copy& copy) { return copy.history.name.cluster_id; }

Relation to_surveyed(const UpView& view) { return cluster::compare(view.own_copy, view.surveyed); }

// A member that runs has caught up, or soon will.
bool is_behind(const UpView& view, const cluster::Copy& other) {
  return view.node.data.is_open.is_no() && cluster::compare(view.own_copy, other) == Relation::behind;
}

// Whether a member that the volume lists shows nowhere. One that is listed by address may have moved to a slot.
bool is_a_member_silent(const UpView& view, const VolumeView& volume) {
  using Said = etcd::Announcement::Kind;
  const auto& names = view.inventory.names;
  int missing = 0;
  for (const auto& answer : view.member_answers) {
    const bool has_data = answer.fault.empty() || answer.announcement.kind == Said::resuming;
    if (contains(volume.other_urls, answer.url)) {
      missing += has_data || answer.announcement.kind == Said::empty ? 0 : 1;
    } else if (has_data && names.matching_peers({answer.url}, volume.other_urls).empty()) {
      --missing;
    }
  }
  return missing > 0;
}

Finding other_cluster(const UpView& view, const std::string& origin) {
  const auto& folder = view.node.data.directory;
  return {ProblemId::other_cluster, folder, "the data in " + folder + " is of " + origin,
          "attach this cluster's volume, or an empty one; or, if the data's cluster is gone, run "
          "`etcdboot reset --local --keep-ca`, which sets the data aside"};
}

Finding of_other_id(const UpView& view, etcd::Id others) {
  return other_cluster(view, fmt::format("cluster {}, and the others are cluster {}",
                                         etcd::to_string(cluster_of(view.own_copy)), etcd::to_string(others)));
}

}  // namespace

etcd::Id choose_cluster(UpView& view, std::vector<RunningCopy> running) {
  auto& own = view.own_copy;
  // The data here counts towards its cluster's majority, though its etcd may not run yet.
  for (auto& each : running) {
    if (!view.has_data() || cluster_of(each.copy) != cluster_of(own)) continue;
    if (each.short_of_majority <= 1) own.live_at = view.node.now;
    each.copy.live_at = std::max(each.copy.live_at, own.live_at);
    own.revision = own.revision == 0 ? 0 : std::max(own.revision, each.copy.revision);
    if (each.copy.revision == 0) each.copy.revision = own.revision;
  }
  const auto all = running;
  const auto successor_of = [&](const cluster::Copy& copy) {
    return first_where(all,
                       [&](const RunningCopy& each) { return cluster::compare(copy, each.copy) == Relation::parent; });
  };
  std::erase_if(running, [&](const RunningCopy& each) {
    const bool is_superseded =
        successor_of(each.copy) != nullptr || (view.has_data() && cluster::compare(each.copy, own) == Relation::parent);
    if (is_superseded)
      std::erase_if(view.answers, [&](const etcd::PeerAnswer& answer) { return contains(each.urls, answer.url); });
    return is_superseded;
  });
  view.others = std::move(running);
  if (!view.has_data()) return cluster_in(view.answers);
  const auto* successor = successor_of(own);
  return cluster_of(successor != nullptr ? successor->copy : own);
}

Findings check_one_copy(const UpView& view) {
  if (!view.has_data()) return check_one_cluster(view.answers);
  for (const auto& other : view.others) {
    if (cluster::compare(view.own_copy, other.copy) == Relation::rival) return check_against(view.own_copy, other);
  }
  // If several clusters answer, a slot may be wrong, and not the data here.
  if (auto several = check_one_cluster(view.answers); !several.empty()) return several;
  const auto own = cluster_of(view.own_copy);
  for (const auto& other : view.others) {
    const auto relation = cluster::compare(view.own_copy, other.copy);
    if (own != 0 && other.is_in_the_way && cluster_of(other.copy) != own && relation != Relation::parent)
      return {of_other_id(view, cluster_of(other.copy))};
  }
  const auto relation = to_surveyed(view);
  if (relation == Relation::stranger)
    return {other_cluster(view, "another cluster, which was founded under the same names")};
  const bool is_invited_elsewhere =
      view.volume && cluster_in(view.answers) == 0 && view.invited_to.value_or(own) != own;
  if (own != 0 && is_invited_elsewhere && relation == Relation::unknown)
    return {of_other_id(view, view.invited_to.value_or(0))};
  return {};
}

std::string why_data_is_spent(const UpView& view) {
  const auto id = view.node.identity.member_id;
  if (!view.has_data() || !view.survey.is_confirmed() || id == 0) return "";
  if (to_surveyed(view) == Relation::parent) {
    return fmt::format("cluster {} has taken over from the cluster {} of this data",
                       etcd::to_string(view.survey.cluster_id), etcd::to_string(cluster_of(view.own_copy)));
  }
  const auto* own = view.own();
  if (own == nullptr) return "the member " + etcd::to_string(id) + " of this data has been removed";
  if (view.has_lost_writes) return "this data is an older copy, which lacks writes that its member has acknowledged";
  if (is_behind(view, view.surveyed))
    return "this data is an older copy, from before the cluster had its present voters";
  const bool is_left_over = view.volume && !own->is_voter() && !own->may_be_alive();
  return is_left_over ? "this data is a learner's, from a join that did not finish" : "";
}

Findings check_may_start(const UpView& view) {
  const auto& folder = view.node.data.directory;
  for (const auto& other : view.others) {
    if (cluster::compare(view.own_copy, other.copy) == Relation::parent) return check_against(view.own_copy, other);
  }
  if (!view.volume || view.survey.is_confirmed() || view.trusts_volume) return {};
  const auto old_volume = [&](const std::string& doubt) {
    return Findings{{ProblemId::old_volume, folder, "the data in " + folder + " may be an older copy: " + doubt,
                     std::string("bring the other members back, and their quorum decides. If this is the newest copy, "
                                 "pass --ignore-preflight-errors=") +
                         name_of(ProblemId::old_volume)}};
  };
  for (const auto& other : view.others) {
    if (is_behind(view, other.copy)) return old_volume(other.urls.front().str() + " lists voters that it does not");
  }
  // The volume may lack writes that only a silent member has, and would vote for a member that lacks them too.
  if (!view.ahead.empty() && is_a_member_silent(view, *view.volume))
    return old_volume(view.ahead.front().str() + " has later writes, and a silent member may have still later ones");
  const auto silent = silent_peers(view.answers);
  if (silent.empty() || !view.volume->other_urls.empty()) return {};
  return old_volume("it would serve alone, and a slot that is silent may hold newer data: " + silent);
}

Findings check_may_found(const UpView& view) {
  const auto* on_purpose = "to found an empty cluster all the same, run `etcdboot init` with this config";
  if (auto below = check_no_data_below(view.others_below); !below.empty()) return below;
  if (!view.set_aside.empty()) {
    return {{ProblemId::data_set_aside, view.set_aside.back(),
             "a member's data has been set aside here, as " + view.set_aside.back() +
                 ", and an empty cluster must not take its place",
             std::string("go on with `etcdboot snapshot restore`, here or on another node; ") + on_purpose}};
  }
  if (view.inventory.slots.size() != 1 || !view.inventory.slots.front().name.empty()) return {};
  return {{ProblemId::lone_record, view.inventory.source,
           view.inventory.source + " name only this node, and the records of the others may be yet to show",
           std::string("publish a record for each slot; ") + on_purpose}};
}

}  // namespace etcdboot::phases
