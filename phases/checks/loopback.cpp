#include "phases/checks/loopback.hpp"

#include <fmt/core.h>

#include "lib/flags/table.hpp"

namespace etcdboot::phases {
namespace {

constexpr const char* move_advice =
    "on that member, run `etcdboot apply --advertise-address ADDRESS` with its own address";

const net::Url* first_on_loopback(const net::Urls& urls) {
  return first_where(urls, [](const net::Url& url) { return url.is_loopback(); });
}

bool has_peer_port_on_loopback(const member::Spec& member) {
  return first_on_loopback(member.peer_urls()) != nullptr || are_local(member.peer_listeners());
}

// The URL flags that open the member's ports on the node address. A port that was plain text gets TLS there.
std::vector<config::Arg> flags_off_loopback(const member::Spec& member) {
  std::vector<config::Arg> args;
  for (const std::string flag :
       {"listen-peer-urls", "initial-advertise-peer-urls", "listen-client-urls", "advertise-client-urls"}) {
    const auto urls = member.settings().urls(flag);
    const auto* local = first_on_loopback(urls);
    const bool listens = flag.starts_with("listen-");
    if (local == nullptr || (listens && !are_local(urls))) continue;
    Strings kept;
    for (const auto& url : urls) {
      // The API server on this node dials loopback.
      if (flag == "listen-client-urls" || !url.is_loopback()) kept.push_back(url.str());
    }
    if (listens || kept.empty()) kept.push_back(fmt::format("https://{{node.ip}}:{}", local->port));
    args.push_back({flag, text::join(kept, ","), {"--advertise-address"}});
  }
  return args;
}

ShellCommand with_etcd_args(ShellCommand command, const std::vector<config::Arg>& args) {
  for (const auto& arg : args) command = command.with("--etcd-arg").with(arg.name + "=" + arg.value);
  return command;
}

bool sets_flag(const render::Inputs& inputs, const std::string& flag) {
  const auto all = render::sections(inputs);
  return std::any_of(all.begin(), all.end(), [&](const config::LocalEtcd* section) {
    const auto is_arg = [&](const config::Arg& arg) { return arg.name == flag; };
    const auto is_variable = [&](const config::Env& env) { return flags::flag_of(env.name) == flag; };
    return first_where(section->args, is_arg) != nullptr || first_where(section->envs, is_variable) != nullptr;
  });
}

}  // namespace

bool are_local(const net::Urls& urls) {
  return !urls.empty() &&
         std::all_of(urls.begin(), urls.end(), [](const net::Url& url) { return url.is_loopback() || url.is_unix(); });
}

Findings check_listed_peer_urls(const etcd::Member& member) {
  const auto* url = first_on_loopback(member.peer_urls);
  if (url == nullptr) return {};
  return {
      {ProblemId::loopback_peer, member.label(),
       fmt::format("{} has the peer URL {}, on loopback, which no other host can reach", member.label(), url->str()),
       move_advice}};
}

Findings check_joiner_address(const member::Spec& member) {
  if (!has_peer_port_on_loopback(member)) return {};
  return {{ProblemId::loopback_peer, member.name(),
           "this node would have its peer port on loopback, which no other host can reach",
           "pass " + with_etcd_args("--advertise-address ADDRESS", flags_off_loopback(member)).str()}};
}

std::string advice_for_local_member() {
  return "on a member, run `etcdboot invite NAME ADDRESS --file FILE`, which says how to move it off loopback";
}

Findings check_invited_cluster(const cluster::Survey& survey, const std::optional<member::Spec>& own,
                               const net::Urls& endpoints) {
  Findings findings;
  for (const auto& health : survey.members) append(findings, check_listed_peer_urls(health.member));
  if (!findings.empty() || !own) return findings;
  const auto name = own->name();
  if (has_peer_port_on_loopback(*own)) {
    return {{ProblemId::loopback_peer, name, name + " has its peer port on loopback, which no other host can reach",
             move_advice}};
  }
  const bool listens_locally = survey.voters() <= 1 && are_local(own->settings().urls("listen-client-urls"));
  if (!listens_locally && !are_local(endpoints)) return {};
  return {{ProblemId::loopback_peer, name, name + " serves clients on loopback alone, and a joiner is a client",
           "on that member, run " + with_etcd_args("etcdboot apply", flags_off_loopback(*own)).in_backticks()}};
}

UserConfig with_move_off_loopback(UserConfig user, const member::Spec& member, Diagnostics& diagnostics) {
  if (user.parts.empty() || !has_peer_port_on_loopback(member)) return user;
  const auto given = user.inputs();
  auto& typed = user.parts.back().documents.nodes.back().etcd;
  const auto address = net::Ip::parse(typed.advertise_address.value);
  if (!address || !address->is_routable()) return user;
  auto args = flags_off_loopback(member);
  std::erase_if(args, [&](const config::Arg& arg) { return sets_flag(given, arg.name); });
  if (!args.empty()) diagnostics.note({}, "to leave loopback, the member also gets " + with_etcd_args({}, args).str());
  append(typed.args, args);
  return user;
}

}  // namespace etcdboot::phases
