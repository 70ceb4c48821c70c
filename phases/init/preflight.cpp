// Whether this node may found a cluster. Init may run at every boot, and must never found a second one.
#include <fmt/core.h>

#include "lib/etcd/peer.hpp"
#include "lib/net/dns.hpp"
#include "lib/pki/store.hpp"
#include "phases/common/checks.hpp"
#include "phases/init/founding.hpp"

namespace etcdboot::phases {
namespace {

std::string join_advice(const net::Urls& endpoints, const std::string& name, bool replaces) {
  const auto* const flags = replaces ? "--control-plane --replace" : "--control-plane";
  return fmt::format(
      "join it instead: `etcdboot join {} {}`; without the CA here, run `etcdboot invite {} ADDRESS --file F` on a "
      "member and join with --invite F",
      endpoints.empty() ? "ENDPOINT" : endpoints.front().host_port(), flags, name);
}

void check_srv_records(Checks& checks, const render::Plan& plan, const net::Urls& records) {
  const auto domain = plan.settings.get("discovery-srv");
  if (domain.empty()) return;
  if (records.empty()) {
    return checks.fail("DiscoverySRV", "discovery-srv: DNS has no SRV record _etcd-server-ssl._tcp." + domain,
                       "publish one record for each founder");
  }
  const auto own = own_targets(records, plan.manifest.peer_urls());
  const auto advertised = plan.settings.get("initial-advertise-peer-urls");
  if (own.size() != 1) {
    return checks.fail("DiscoverySRV",
                       fmt::format("discovery-srv: {} of the targets {} lead to this node's {}, and exactly one must",
                                   own.size(), text::join(net::to_strings(records), ", "), advertised),
                       "correct the records, or this node's address and peer port");
  }
  if (!text::has(advertised, own.front().scheme + "://")) {
    checks.fail("DiscoverySRV",
                "discovery-srv: the record gives " + own.front().str() + ", and this node advertises " + advertised,
                "use _etcd-server-ssl for https peers, and _etcd-server for http");
  }
}

void refuse_formed_cluster(Founding& founding, const net::Urls& peers) {
  const auto& plan = founding.plan;
  const auto tls = peer_tls(founding.run, founding_certificates(founding).bundle, plan.manifest);
  for (const auto& answer : etcd::ask_peers(peers, tls)) {
    if (answer.is_refusal) {
      throw Error(Exit::preflight,
                  fmt::format("etcd runs at {}, and cannot be asked whether its cluster has formed: {}",
                              answer.url.str(), answer.fault),
                  "all founders need the same CA, and clocks that agree");
    }
    net::Urls endpoints;
    for (const auto& member : answer.list.members) append(endpoints, member.client_urls);
    const auto* self = first_where(answer.list.members, [&](const etcd::Member& member) {
      return member.name == plan.manifest.name() || net::same_peers(member.peer_urls, plan.manifest.peer_urls());
    });
    if (answer.list.members.empty() || (self != nullptr && !self->has_started() && !self->is_learner)) continue;
    if (self != nullptr)
      std::erase_if(endpoints, [&](const net::Url& url) { return contains(self->client_urls, url); });
    throw Error(Exit::preflight,
                fmt::format("{} belongs to a cluster {}, so founding here would make a second one", answer.url.str(),
                            self == nullptr ? "that does not list this node" : "in which this node has started before"),
                join_advice(endpoints, plan.machine.name, self != nullptr));
  }
}

}  // namespace

const net::Urls& find_founders(Founding& founding) {
  if (founding.founders) return *founding.founders;
  auto& plan = founding.plan;
  auto& founders = founding.founders.emplace(srv_records(plan.settings));
  const auto own = own_targets(founders, plan.manifest.peer_urls());
  add_target_names(plan.needs, own);
  if (plan.settings.has("discovery-srv") && own.empty() && !contains(founding.selected, "preflight")) {
    founding.run.warn("no SRV record under " + plan.settings.get("discovery-srv") +
                      " leads to this node, so its certificate gets no target name; "
                      "run this again once there is one, or put the name in peerCertSANs");
  }
  for (const auto& peer : plan.manifest.peers()) append(founders, peer.urls);
  return founders;
}

const Certificates& founding_certificates(Founding& founding) {
  if (founding.certificates) return *founding.certificates;
  find_founders(founding);
  std::vector<pki::Role> skipped;
  for (const auto& each : pki::roles) {
    if (founding.run.options.phase != "preflight" && !contains(founding.selected, std::string("certs/") + each.name))
      skipped.push_back(each.role);
  }
  const auto& needs = founding.plan.needs;
  return founding.certificates.emplace(
      prepare_certificates(pki::load(founding.run.files, needs.directory), needs, skipped));
}

void refuse_wiped_member(Run& run, const Local& local) {
  const bool was_member = local.state.member_id != 0 || (local.installed && local.installed->is_sealed());
  if (!was_member || (local.manifest && node::Data(run.files, *local.manifest).identity().member_id != 0)) return;
  throw Error(
      Exit::preflight,
      "this node has been a member of a cluster, and its data is gone; founding again would make a second, empty "
      "cluster",
      join_advice(local.state.endpoints, local.manifest ? local.manifest->name() : "NAME", true) +
          ". If no member is left, use `etcdboot snapshot restore`, or `etcdboot reset --local` to start empty");
}

void preflight_init(Founding& founding) {
  auto& run = founding.run;
  const auto& plan = founding.plan;
  const auto local = inspect_node(run, plan.needs.directory);
  refuse_wiped_member(run, local);
  auto others = find_founders(founding);
  const auto own = own_targets(others, plan.manifest.peer_urls());
  std::erase_if(others,
                [&](const net::Url& url) { return contains(own, url) || contains(plan.manifest.peer_urls(), url); });

  Checks checks(run);
  check_names(checks, plan, others);
  check_srv_records(checks, plan, find_founders(founding));
  check_kubelet(checks);
  check_manifests_folder(checks);
  check_ports(checks, plan.manifest, local.installed);
  const bool goes_on = founding.journal || (local.installed && local.installed->data_dir() == plan.manifest.data_dir());
  if (!goes_on) check_no_data(checks, plan.manifest);
  check_disk(checks, plan.manifest, 0);
  const auto ca = pki::certificate_path(plan.needs.directory, pki::Role::ca);
  if (!others.empty() && !run.files.exists(ca) && plan.manifest.host_path_of("peer-trusted-ca-file") == ca) {
    checks.fail("SharedCA", "several founders need one CA, and " + ca + " is not there",
                "make it once with `etcdboot init phase certs etcd-ca`, and copy ca.crt and ca.key to every founder. "
                "If the cluster exists already, " +
                    join_advice({}, plan.machine.name, true));
  }
  checks.raise();
  check_certificates(checks, plan.manifest, as_preflight([&] { return founding_certificates(founding); }).bundle);
  checks.raise();
  for (const auto& url : local.state.peer_urls) add_once(others, url);
  if (node::Data(run.files, plan.manifest).identity().member_id == 0) refuse_formed_cluster(founding, others);
  run.say("all checks passed");
}

}  // namespace etcdboot::phases
