#include "lib/cluster/history.hpp"

#include "lib/cluster/stored_config.hpp"
#include "lib/doc/json.hpp"

namespace etcdboot::cluster {
namespace {

using backup::HistoryName;
using doc::Value;

// These limits exist because any client can write the record, and each survey of the cluster asks every former URL.
constexpr std::size_t most_forks = 64;
constexpr std::size_t most_former_urls = 32;

Value name_to_json(const HistoryName& name) {
  return Value::map({{"clusterId", etcd::to_string(name.cluster_id)}, {"founding", name.founding}});
}

HistoryName name_in(const Value& json) { return {etcd::parse_id(json["clusterId"].str()), json["founding"].str()}; }

Value forks_to_json(const std::vector<Fork>& forks) {
  auto json = Value::list();
  for (const auto& fork : forks) {
    json.push(Value::map({{"parent", name_to_json(fork.parent)},
                          {"revision", fork.revision},
                          {"time", fork.time},
                          {"inPlace", fork.is_in_place},
                          {"formerPeerURLs", net::to_strings(fork.former_urls)}}));
  }
  return json;
}

std::vector<Fork> forks_in(const Value& json) {
  std::vector<Fork> forks;
  for (const auto& each : json.items()) {
    if (forks.size() == most_forks) break;
    const auto time = static_cast<std::time_t>(std::min<std::uint64_t>(each["time"].number(), 1ULL << 40U));
    forks.push_back({name_in(each["parent"]), each["revision"].number(), time, each["inPlace"].truth(),
                     net::parse_urls(each["formerPeerURLs"].strings())});
  }
  return forks;
}

bool are_founded_apart(const HistoryName& a, const HistoryName& b) {
  return a.has_mark() && b.has_mark() && a.founding != b.founding;
}

bool may_be_same_history(const HistoryName& a, const HistoryName& b) {
  return a.cluster_id != 0 && a.cluster_id == b.cluster_id && !are_founded_apart(a, b);
}

// Whether `copy` has a voter of which `other` has not heard.
bool has_extra_voter(const Copy& copy, const Copy& other) {
  const etcd::MemberList known{0, other.members};
  return !other.members.empty() && std::ranges::any_of(copy.members, [&](const etcd::Member& member) {
    return !member.is_learner && known.find(member.id) == nullptr;
  });
}

Relation within_one_history(const Copy& copy, const Copy& other) {
  const bool have_two_leaders = copy.leader != 0 && other.leader != 0 && copy.leader != other.leader;
  if (have_two_leaders && (has_extra_voter(copy, other) || has_extra_voter(other, copy))) return Relation::rival;
  if (has_extra_voter(other, copy)) return Relation::behind;
  // A copy without a mark may be this cluster before its config was stored, or an earlier cluster under the same names.
  const auto& a = copy.history.name;
  const auto& b = other.history.name;
  return a == b || a.founding.empty() || b.founding.empty() ? Relation::same : Relation::unknown;
}

bool has_diverged(const Copy& parent, const Fork& fork) {
  return parent.live_at > fork.time && (parent.revision == 0 || parent.revision > fork.revision);
}

}  // namespace

History History::of(etcd::Id cluster_id, const std::string& stored_config, const std::string& record) {
  auto history = from_json(doc::parse_json(record).value_or(Value()));
  if (cluster_id == 0) cluster_id = history.name.cluster_id;
  if (cluster_id != history.name.cluster_id) history = {};
  history.name = HistoryName::of(cluster_id, founding_mark(stored_config));
  return history;
}

History History::child(Fork fork) const {
  fork.parent = name;
  History next{HistoryName(), {std::move(fork)}, replaced};
  append(next.forks, forks);
  return next;
}

void History::replace(const std::vector<Fork>& others) {
  for (const auto& other : others) {
    if (other.parent.cluster_id != 0 && fork_from(other.parent, *this) == nullptr) replaced.push_back(other);
  }
}

std::vector<Fork> History::predecessors() const {
  auto all = forks;
  append(all, replaced);
  return all;
}

net::Urls History::former_urls() const {
  net::Urls urls;
  for (const auto& fork : predecessors()) {
    for (const auto& url : fork.former_urls) {
      if (urls.size() < most_former_urls) add_once(urls, url);
    }
  }
  return urls;
}

Value History::to_json() const {
  auto json = name_to_json(name);
  json.slot("format") = 1;
  json.slot("forks") = forks_to_json(forks);
  json.slot("replaced") = forks_to_json(replaced);
  return json;
}

History History::from_json(const Value& json) {
  if (json["format"].number() != 1) return {};
  return {name_in(json), forks_in(json["forks"]), forks_in(json["replaced"])};
}

History read_history(etcd::Client& client, etcd::Id cluster_id) {
  const auto config = client.last_known_value(config_key).value;
  return History::of(cluster_id, config, client.last_known_value(history_key).value);
}

const Fork* fork_from(const HistoryName& ancestor, const History& history) {
  const auto is_it = [&](const Fork& fork) { return may_be_same_history(fork.parent, ancestor); };
  const auto* fork = first_where(history.forks, is_it);
  return fork != nullptr ? fork : first_where(history.replaced, is_it);
}

Relation compare(const Copy& copy, const Copy& other) {
  const auto& a = copy.history;
  const auto& b = other.history;
  if (may_be_same_history(a.name, b.name)) return within_one_history(copy, other);
  if (const auto* fork = fork_from(a.name, b)) return has_diverged(copy, *fork) ? Relation::rival : Relation::parent;
  if (const auto* fork = fork_from(b.name, a)) return has_diverged(other, *fork) ? Relation::rival : Relation::child;
  if (are_founded_apart(a.name, b.name)) return Relation::stranger;
  const bool share_an_ancestor =
      std::ranges::any_of(a.forks, [&](const Fork& fork) { return fork_from(fork.parent, b) != nullptr; });
  return share_an_ancestor ? Relation::rival : Relation::unknown;
}

}  // namespace etcdboot::cluster
