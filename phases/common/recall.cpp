#include "phases/common/recall.hpp"

#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/kube/kubeadm.hpp"
#include "lib/node/adopt.hpp"
#include "phases/common/layer.hpp"

namespace etcdboot::phases {
namespace {

// The node's name as its certificate has it, which outlasts a change of the host name.
std::string known_name(Run& run, const Local& local) {
  const auto certificate = pki::Certificate::parse(local.certificates[pki::Role::server].certificate);
  if (local.manifest && certificate && certificate->covers(certificate->common_name) &&
      net::is_host_name(certificate->common_name))
    return certificate->common_name;
  return text::lower(run.facts().name);
}

std::optional<net::Ip> present_address(Run& run, const manifest::Manifest& manifest) {
  for (const auto& url : manifest.peer_urls()) {
    if (const auto ip = url.ip(); ip && ip->is_routable() && run.facts().has(*ip)) return ip;
  }
  for (const auto* flag : {"listen-peer-urls", "listen-client-urls"}) {
    for (const auto& url : manifest.settings().urls(flag)) {
      if (const auto ip = url.ip(); ip && ip->is_routable()) return ip;
    }
  }
  const auto urls = manifest.peer_urls();
  return !urls.empty() && urls.front().is_loopback() ? urls.front().ip() : std::nullopt;
}

void describe_member(Run& run, const Local& local, const cluster::MemberHealth* seat, render::Inputs& inputs) {
  config::Node base;
  base.name = {known_name(run, local), {"this node"}};
  inputs.nodes.insert(inputs.nodes.begin(), base);
  auto& membership = inputs.membership;
  membership.stage = flags::Stage::member;
  membership.srv_fits = false;
  if (!local.manifest) return;
  const auto& manifest = *local.manifest;
  // etcd ignores the member list once it has data. Keeping the old one spares a restart.
  membership.peers = manifest.peers();
  membership.listed_for = manifest.peer_urls();
  membership.srv_fits = manifest.settings().has("discovery-srv");
  membership.name = manifest.settings().get("name");
  inputs.likely_address = present_address(run, manifest);
  inputs.running_image = manifest.image();
  for (const auto& urls :
       {manifest.peer_urls(), manifest.client_urls(), seat != nullptr ? seat->member.peer_urls : net::Urls()}) {
    for (const auto& url : urls) membership.own_hosts.push_back(url.host);
  }
}

}  // namespace

bool is_own_name(Run& run, const Local& local, const std::string& name) {
  return local.manifest &&
         contains(Strings{text::lower(known_name(run, local)), text::lower(local.manifest->name())}, text::lower(name));
}

Given read_given_for_member(Run& run, const Local& local) {
  auto given = read_documents(run);
  keep_own_documents(run, local, given);
  return given;
}

void keep_own_documents(Run& run, const Local& local, Given& given) {
  const auto nodes = given.inputs().nodes;
  const bool has_init = std::any_of(nodes.begin(), nodes.end() - 1,
                                    [](const config::Node& node) { return node.kind == config::Node::Kind::init; });
  const bool has_join = std::any_of(nodes.begin(), nodes.end(),
                                    [](const config::Node& node) { return node.kind == config::Node::Kind::join; });
  const bool has_joined = !local.state.joined_by.empty();
  // The first node's file is often at hand on the others.
  given.keep_nodes([&](const config::Node& node) {
    const bool is_init = node.kind == config::Node::Kind::init;
    const auto address = net::Ip::parse(node.api_address.value);
    const bool is_elsewhere = is_init && has_joined && address && !address->is_wildcard() && !run.facts().has(*address);
    const bool is_own = node.name && local.manifest
                            ? is_own_name(run, local, node.name.value)
                            : !is_elsewhere && (!has_init || !has_join || is_init != has_joined);
    if (!is_own)
      given.diagnostics.warn({node.source}, std::string(is_init ? "the InitConfiguration" : "the JoinConfiguration") +
                                                " describes another node, and is ignored");
    return is_own;
  });
  read_run_settings(run, given);
  raise_file_problems(run, given);
}

void refresh_shared_config(const Run& run, Local& local, etcd::Client* client) {
  auto& state = local.state;
  if (client != nullptr) state.stored_config = etcd::retrying(3s, [&] { return read_stored_config(*client); });
  constexpr const char* admin_conf = "/etc/kubernetes/admin.conf";
  if (state.layer || !state.kubeadm_config.empty() || !run.files.exists(admin_conf)) return;
  try {
    auto api = kube::Api::from_kubeconfig(run.files.read(admin_conf).value_or(""), admin_conf, run.files);
    api.timeout = 3s;
    state.kubeadm_config = config::to_yaml(config::read_saved(kube::read_kubeadm_config(api), kubeadm_source));
  } catch (const Error& error) {
    run.note(std::string("going on without kubeadm's ClusterConfiguration: ") + error.what());
  }
}

Strings adopt_if_unknown(Run& run, Local& local) {
  auto& state = local.state;
  if (state.layer || !local.manifest) return {};
  // The stored config stays out of the comparison, or what it adds would look like a flag that was removed by hand.
  render::Inputs inputs;
  inputs.clusters = config::read_saved(state.kubeadm_config, kubeadm_source).clusters;
  describe_member(run, local, nullptr, inputs);
  auto adopted = node::adopt(*local.manifest, inputs, run.facts());
  const auto stored = flags::flatten(config::read_saved(state.stored_config, stored_source).clusters);
  edit_sources(adopted.layer, [&](const std::string& /*name*/, config::Documents& documents) {
    for (auto& node : documents.nodes) {
      config::Cluster own;
      own.etcd = node.etcd;
      node.etcd = flags::subtract(own, stored).etcd;
      for (const auto& arg : node.etcd.args) {
        if (auto copy = stored.etcd; !flags::forget_flag(copy, arg.name)) continue;
        run.warn("the manifest's " + arg.name + " overrides the stored config's on this node; `apply --forget " +
                 arg.name + "` drops it");
      }
    }
  });
  state.layer = std::move(adopted.layer);
  return adopted.summary;
}

Recalled recall(Run& run, const Local& local, const Given& given, const cluster::MemberHealth* seat, LostAddress lost) {
  auto state = local.state;
  auto& layer = state.layer ? *state.layer : state.layer.emplace();
  for (const auto& name : run.options.forget) forget(layer, name);
  make_room(layer, given);
  layer.allow_unknown_flags = layer.allow_unknown_flags || run.ignores("UnknownFlag");
  const auto address = local.manifest ? present_address(run, *local.manifest) : std::nullopt;
  const bool drops_address =
      address && !run.facts().has(*address) && (lost == LostAddress::detect_anew || names_an_address(given.inputs()));
  edit_sources(layer, [&](const std::string& /*name*/, config::Documents& documents) {
    for (auto& node : documents.nodes) {
      if (drops_address) node.etcd.advertise_address = node.api_address = node.node_ip = {};
    }
  });
  Recalled recalled{inputs_of(state), {}};
  given.add_to(recalled.inputs);
  describe_member(run, local, seat, recalled.inputs);
  if (drops_address) recalled.inputs.likely_address.reset();
  remember(state, given);
  recalled.next = std::move(state);
  return recalled;
}

}  // namespace etcdboot::phases
