#include "phases/up/plan.hpp"

#include <fmt/core.h>

#include "lib/certs/order.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/founders.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/inventory.hpp"
#include "phases/checks/versions.hpp"
#include "phases/up/plan_data.hpp"

namespace etcdboot::phases {
namespace {

using Action = Choice::Action;
using Row = std::optional<Choice>;
using Word = etcd::Announcement::Kind;

Choice wait_for(std::string awaited, Finding reason) { return {Action::wait, std::move(reason), std::move(awaited)}; }

Choice go_on_to(Action action, std::string why) { return {action, {ProblemId::none, "", std::move(why)}}; }

std::string listed_urls(const net::Urls& urls) { return text::join(net::to_strings(urls), ", "); }

bool is_founding(const UpView& view) { return view.node.unfinished<node::InitRecord>() != nullptr; }

bool is_named(const net::Urls& urls) {
  return first_where(urls, [](const net::Url& url) { return !url.ip(); }) != nullptr;
}

// Whether the member is this node's predecessor, by its slot, its name or its URL.
bool is_in_own_place(const UpView& view, const etcd::Member& member) {
  const auto has_its_name = [&](const flags::Peer& slot) { return !slot.name.empty() && slot.name == member.name; };
  const auto slots = view.inventory.slots_of(view.member);
  return member.name == view.member.name() || first_where(slots, has_its_name) != nullptr ||
         !view.inventory.names.matching_peers(member.peer_urls, view.member.peer_urls()).empty();
}

bool is_in_inventory(const Inventory& inventory, const etcd::Member& member) {
  return std::any_of(inventory.slots.begin(), inventory.slots.end(), [&](const flags::Peer& slot) {
    return (!slot.name.empty() && slot.name == member.name) ||
           !inventory.names.matching_peers(slot.urls, member.peer_urls).empty();
  });
}

Finding no_slot(const UpView& view) {
  const auto& inventory = view.inventory;
  const auto own = inventory.slots_of(view.member);
  const auto here = fmt::format("{} at {}", view.member.name(), listed_urls(view.member.peer_urls()));
  const auto* by_invite = "; a node outside the inventory joins with --invite";
  if (inventory.source.empty()) {
    return {ProblemId::no_slot, view.member.name(), "the config has neither discovery-srv nor initial-cluster",
            std::string("set one of them") + by_invite};
  }
  Strings slots;
  for (const auto& url : inventory.urls()) {
    const auto found = inventory.names[url.host];
    const auto place = found.addresses.empty() ? found.fault : found.addresses.front().str();
    slots.push_back(url.str() + (url.ip() ? "" : " (" + place + ")"));
  }
  return {ProblemId::no_slot, view.member.name(),
          fmt::format("this node, {}, is in {} of {}: {}", here, own.empty() ? "no slot" : "more than one slot",
                      inventory.source, slots.empty() ? "DNS has no such record" : text::join(slots, ", ")),
          std::string("make exactly one entry lead to this node, as the records may be stale") + by_invite};
}

Row unclear_surroundings(const UpView& view) {
  if (const auto faults = check_inventory(view.inventory); !faults.empty()) return wait_for("DNS", faults.front());
  const auto faults = check_one_copy(view);
  if (faults.empty()) return std::nullopt;
  return wait_for(view.has_data() ? "the data and the others to be one cluster" : "the slots to be one cluster",
                  faults.front());
}

Row unusable_volume(const UpView& view, const VolumeView& volume) {
  const auto& data = view.node.data;
  const auto refuse = [](Finding reason) { return Choice{Action::refuse, std::move(reason)}; };
  if (data.wal.kind == etcd::Wal::Kind::damaged || !volume.damage.empty()) {
    return refuse({ProblemId::damaged_data, data.directory,
                   "the data in " + data.directory +
                       " cannot be read: " + (volume.damage.empty() ? "its WAL is damaged" : volume.damage),
                   "if the others have quorum, run `etcdboot reset --local --keep-ca`, which sets it aside, and then "
                   "`etcdboot up`; if not, see `etcdboot snapshot restore FILE`"});
  }
  if (!volume.config_fault.empty()) {
    return refuse({ProblemId::wrong_ca, data.directory,
                   "the CA here does not vouch for the data in " + data.directory + ": " + volume.config_fault,
                   "give this host the CA of that data's cluster, or attach this cluster's volume"});
  }
  const auto* own = view.own();
  if (own == nullptr || !own->may_be_alive() || data.is_open.is_yes()) return std::nullopt;
  return wait_for("the member's old machine to stop",
                  {ProblemId::member_alive, own->member.label(),
                   "the member " + own->member.label() + " of the data in " + data.directory + " may run elsewhere",
                   "stop it there; a copy of a volume must never run beside the original"});
}

// A member that is listed under a name is found by that name, or by its new slot's.
Row unreachable_here(const UpView& view) {
  const auto* own = view.own();
  const auto listed = own != nullptr ? own->member.peer_urls : view.volume ? view.volume->own_urls : net::Urls();
  const auto& names = view.inventory.names;
  if (names.same_peers(listed, view.member.peer_urls()).is_yes()) return std::nullopt;
  const auto slot = view.inventory.own_urls(view.member);
  const bool may_be_named = listed.empty() ? is_named(view.inventory.urls()) : is_named(listed);
  if (slot.empty() && may_be_named) return wait_for("the member's name to lead here", no_slot(view));
  for (const auto& other : view.survey.members) {
    if (&other == own || names.matching_peers(other.member.peer_urls, view.own_urls()).empty()) continue;
    return wait_for("this node's slot to be free",
                    {ProblemId::peer_url, Severity::guard, other.member.label(),
                     fmt::format("this node is at {}, the peer URL of {}, and its data is another member's",
                                 listed_urls(other.member.peer_urls), other.member.label()),
                     "attach the volume that belongs to this slot, or correct the records"});
  }
  return std::nullopt;
}

Choice with_data(const UpView& view) {
  if (is_founding(view)) return go_on_to(Action::found, "the founding of this cluster is not finished");
  if (const auto row = view.volume ? unusable_volume(view, *view.volume) : Row()) return *row;
  if (const auto doubts = check_may_start(view); !doubts.empty()) {
    auto choice = wait_for("a quorum to judge the data", doubts.front());
    if (!view.ahead.empty() && view.node.data.is_open.is_no() && !view.node.installed) choice.says = Word::resuming;
    return choice;
  }
  if (const auto row = view.volume || view.has_moved ? unreachable_here(view) : Row()) return *row;
  return go_on_to(Action::resume, fmt::format("{} holds the data of member {}{}", view.node.data.directory,
                                              etcd::to_string(view.node.identity.member_id),
                                              view.volume      ? ", of which this host has no record"
                                              : view.has_moved ? ", whose address this host has lost"
                                                               : ""));
}

// The others have formed the cluster, and still wait for this founder.
bool is_late_founder(const UpView& view) {
  const auto* own = first_where(view.survey.members,
                                [&](const cluster::MemberHealth& each) { return is_in_own_place(view, each.member); });
  return own != nullptr && own->is_voter() && !own->member.has_started() &&
         view.inventory.names.same_peers(view.survey.peer_urls(), view.inventory.urls()).is_yes();
}

Choice wait_for_member_in_own_place(const cluster::MemberHealth& health) {
  const auto name = health.member.label();
  return wait_for("the member in this node's place to stop",
                  {ProblemId::member_alive, name,
                   "the member " + name + " has this node's slot, name or URL, and " +
                       (health.is_healthy() ? "is alive" : "may be alive: " + health.fault),
                   "stop its machine, or have it leave with `etcdboot reset`; or correct the records"});
}

Choice wait_for_member(const cluster::MemberHealth& health) {
  const auto name = health.member.label();
  const auto remove = member_remove_command(health.member.id).in_backticks();
  if (!health.is_voter()) {
    return wait_for("another node's join", {ProblemId::stale_learner, Severity::guard, name,
                                            "the learner " + health.member.name_or_host() + " blocks all other joins",
                                            "if its join is dead, run on a member " + remove});
  }
  return wait_for(
      "the other voters, as etcd takes no member while one is down",
      {ProblemId::cluster_health, Severity::guard, name, "the voter " + name + " is not healthy: " + health.fault,
       "bring it back, or run `etcdboot up` on an empty machine in its slot; if it is lost for good, run "
       "on a member " +
           remove});
}

Choice with_quorum(const UpView& view) {
  const bool has_slot = view.inventory.slots_of(view.member).size() == 1;
  SlotTakeover takeover{view.inventory.own_urls(view.member), view.own_urls(), {}, view.survey};
  Strings reasons;
  for (const auto& health : view.survey.members) {
    const bool is_own = is_in_own_place(view, health.member) || (view.has_data() && &health == view.own());
    const bool is_gone = has_slot && !is_in_inventory(view.inventory, health.member);
    if (!health.may_be_alive() && (is_own || is_gone || health.is_said_empty)) {
      takeover.given_up.push_back(health.member.id);
      reasons.push_back(health.member.name_or_host() + " does not answer, and " +
                        (is_own    ? "this node has its place"
                         : is_gone ? "is gone from " + view.inventory.source
                                   : "an empty node has its place"));
    } else if (is_own || !health.is_voter() || !health.is_healthy()) {
      return is_own ? wait_for_member_in_own_place(health) : wait_for_member(health);
    }
  }
  auto choice = reasons.empty() ? go_on_to(Action::join, "the cluster has quorum, and no member in this node's place")
                                : go_on_to(Action::replace, "the cluster has quorum; " + text::join(reasons, "; "));
  choice.takeover = std::move(takeover);
  return choice;
}

// Init's roll call decides in the end, so this need only tell when to leave the question to init.
bool are_all_empty(const UpView& view) {
  const auto own = view.inventory.own_urls(view.member);
  const auto has_started = [&](const net::Url& url) { return is_listed_as_started(url, view.answers); };
  const auto is_ready = [&](const etcd::PeerAnswer& answer) {
    if (answer.announcement.kind == Word::empty) return !has_started(answer.url);
    return first_where(answer.list.members, [&](const etcd::Member& member) {
             return !member.is_learner && net::same_urls(member.peer_urls, own);
           }) != nullptr;
  };
  return std::none_of(own.begin(), own.end(), has_started) &&
         (is_founding(view) || std::all_of(view.answers.begin(), view.answers.end(), is_ready));
}

Choice without_quorum(const UpView& view) {
  if (const auto faults = check_same_ca(view.answers); !faults.empty() && cluster_in(view.answers) == 0)
    return wait_for("the others to accept this node", faults.front());
  if (const auto faults = check_quorum(view.survey); !view.survey.members.empty() || view.invited_to)
    return wait_for("a quorum", faults.front());
  return wait_for(
      "the other slots to answer",
      {ProblemId::roll_call, "cluster",
       "this node is empty, and a slot that is silent may hold the cluster's data: " + silent_peers(view.answers),
       "run `etcdboot up` in every slot. If a majority of the members is lost for good, run `etcdboot "
       "recover` on a survivor, or else `etcdboot snapshot restore FILE`"});
}

// A node that has been a member knows that the cluster exists, by its state or by what is left on its volume.
Findings check_has_no_past(const UpView& view) {
  const auto& node = view.node;
  if (!node.data.exists || view.has_data() || node.installed || is_founding(view)) return check_not_wiped(node);
  return {wiped_member(node, "only a database without its WAL is left in " + node.data.directory)};
}

Choice without_data(const UpView& view) {
  const bool has_slot = view.inventory.slots_of(view.member).size() == 1;
  const auto wiped = check_has_no_past(view);
  const bool is_new = !view.invited_to && !view.has_data() && wiped.empty();
  const auto doubts = is_new && !is_founding(view) ? check_may_found(view) : Findings();
  const bool may_found = is_new && doubts.empty();
  if (!has_slot && !view.invited_to) {
    if (!view.inventory.source.empty()) return wait_for("a slot", no_slot(view));
    if (may_found) return go_on_to(Action::found, "this node is empty, and the config names no other");
    return {Action::refuse, !wiped.empty() ? wiped.front() : !doubts.empty() ? doubts.front() : no_slot(view)};
  }
  const bool is_confirmed = view.survey.is_confirmed();
  if (is_new && is_confirmed && is_late_founder(view))
    return go_on_to(Action::found, "the other founders have started, and this one never has");
  if (may_found && !is_confirmed && are_all_empty(view))
    return go_on_to(Action::found, "no slot holds data of which this node was part");
  const bool is_alone = !view.invited_to && view.survey.members.empty() && silent_peers(view.answers).empty();
  if (!is_confirmed && is_alone && !wiped.empty()) return {Action::refuse, wiped.front()};
  if (!doubts.empty() && cluster_in(view.answers) == 0) return wait_for("a cluster to join", doubts.front());
  auto choice = is_confirmed ? with_quorum(view) : without_quorum(view);
  // An etcd that runs here without data may be on its way back into the cluster.
  const bool is_place_taken =
      std::any_of(view.survey.members.begin(), view.survey.members.end(),
                  [&](const auto& each) { return each.may_be_alive() && is_in_own_place(view, each.member); });
  if (has_slot && !view.has_data() && (is_confirmed ? !is_place_taken : may_found && !view.node.installed))
    choice.says = Word::empty;
  return choice;
}

}  // namespace

const cluster::MemberHealth* UpView::own() const { return survey.find_told(node.identity.member_id); }

net::Urls UpView::own_urls() const {
  auto urls = inventory.own_urls(member);
  append(urls, member.peer_urls());
  return urls;
}

const char* name_of(Choice::Action action) {
  constexpr std::array names{"refuse", "wait", "resume", "replace", "join", "found"};
  return names.at(static_cast<std::size_t>(action));
}

Choice wait_for_mounts(const Strings& missing) { return wait_for("the data's mount", check_mounted(missing).at(0)); }

Choice choose_action(const UpView& view) {
  if (const auto row = unclear_surroundings(view)) return *row;
  if (!view.missing_mounts.empty()) return wait_for_mounts(view.missing_mounts);
  const auto spent = why_data_is_spent(view);
  if (view.has_data() && spent.empty()) return with_data(view);
  auto choice = without_data(view);
  if (choice.action == Action::found && !view.backups.empty()) {
    choice = {Action::refuse, view.backups.front()};
    if (!view.answers.empty() && !view.node.installed) choice.says = Word::empty;
  }
  if (spent.empty()) return choice;
  choice.reason.message = spent + "; " + choice.reason.message;
  choice.takeover.spent = view.node.identity;
  choice.stops_member = view.node.installed && (view.has_lost_writes || view.own() == nullptr);
  return choice;
}

bool would_found_anew(const UpView& view) {
  return !view.has_data() && cluster_in(view.answers) == 0 && choose_action(view).action == Action::found;
}

net::Urls slot_to_follow(const UpView& view) {
  const auto slot = view.inventory.own_urls(view.member);
  return certs::can_have_hosts(view.certificates, slot) ? slot : net::Urls();
}

net::Urls urls_to_move_to(const UpView& view) {
  const auto* own = view.own();
  if (own == nullptr || !view.survey.is_confirmed() || unreachable_here(view)) return {};
  if (!check_can_move(view.survey, own->member.id).empty()) return {};
  const auto& listed = own->member.peer_urls;
  auto slot = slot_to_follow(view);
  // A restore without DNS lists its member under an address, as does a join by a release that knew no slots.
  if (is_named(slot) && !is_named(listed)) return slot;
  if (!view.inventory.names.same_peers(listed, view.member.peer_urls()).is_no()) return {};
  return slot.empty() ? view.member.peer_urls() : slot;
}

}  // namespace etcdboot::phases
