// The first member to be adopted stores its settings, and each later one takes out those that it does not share. That
// changes no earlier member, as each keeps all of its own below the stored config.
#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/flags/table.hpp"
#include "phases/adopt/plan.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {
namespace {

// It is signed with the rest, and an upload drops it.
constexpr const char* adoption_mark = "# What these members share, as far as they are adopted: ";

bool names_one_host(const config::Arg& arg) {
  const auto is_remote = [](const std::string& item) {
    const auto url = text::has(item, "{node.") ? std::nullopt : net::Url::parse(item);
    return url && !url->is_loopback() && !url->is_wildcard() && !url->is_unix();
  };
  return arg.name.ends_with("-urls") && std::ranges::any_of(text::list_items(arg.value), is_remote);
}

// Every client of etcd can read the stored config, and a proxy's URL may hold a password.
config::Cluster for_all_members(config::Cluster own, const net::Ip& address) {
  for (auto& arg : own.etcd.args)
    arg.value = text::replace_all(arg.value, "://" + address.url_host() + ":", "://{node.ip}:");
  std::erase_if(own.etcd.args, names_one_host);
  std::erase_if(own.etcd.envs, [](const config::Env& env) {
    return !flags::flag_of(env.name).empty() || text::has(env.value, "@") || env.name.starts_with("OTEL_");
  });
  return own;
}

}  // namespace

std::string config_to_store(const config::Cluster& own, const net::Ip& address, const std::string& stored,
                            const cluster::Survey& survey) {
  Strings ids;
  for (const auto& health : survey.members) ids.push_back(etcd::to_string(health.member.id));
  const auto mine = for_all_members(own, address);
  if (stored.empty()) return config::to_yaml({{mine}, {}}) + adoption_mark + text::join(ids, " ") + "\n";

  // What a user has uploaded stays. So does all that a member which has joined since may rest on.
  const auto marked = text::cut(stored, adoption_mark).after;
  if (!std::ranges::all_of(ids, [&](const std::string& id) { return contains(text::words(marked), id); }))
    return stored;
  const auto theirs = stored_document(stored);
  return config::to_yaml({{flags::subtract(theirs, flags::subtract(theirs, mine))}, {}}) + adoption_mark + marked;
}

}  // namespace etcdboot::phases
