#include "phases/checks/saved_inputs.hpp"

#include "lib/config/read.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/pki/store.hpp"

namespace etcdboot::phases {
namespace {

// The node's name as its certificate has it, which outlasts a change of the host name.
std::string known_name(const NodeView& node) {
  const auto certificate = pki::Certificate::parse(node.certificates[pki::Role::server].certificate);
  if (node.member && certificate) {
    const auto& name = certificate->common_name;
    if (net::is_node_name(name) && (net::Ip::parse(name) || certificate->covers(name))) return name;
  }
  return text::lower(node.facts.name);
}

std::optional<net::Ip> present_address(const host::Facts& facts, const member::Spec& member) {
  for (const auto& url : member.peer_urls()) {
    if (const auto ip = url.ip(); ip && ip->is_routable() && facts.has(*ip)) return ip;
  }
  for (const auto* flag : {"listen-peer-urls", "listen-client-urls"}) {
    for (const auto& url : member.settings().urls(flag)) {
      if (const auto ip = url.ip(); ip && ip->is_routable()) return ip;
    }
  }
  const auto urls = member.peer_urls();
  return !urls.empty() && urls.front().is_loopback() ? urls.front().ip() : std::nullopt;
}

void describe_member(const NodeView& node, const cluster::MemberHealth* health, render::Inputs& inputs) {
  config::Node base;
  base.name = {known_name(node), {"this node"}};
  inputs.nodes.insert(inputs.nodes.begin(), base);
  auto& membership = inputs.membership;
  membership.stage = flags::Stage::member;
  membership.is_sealed = true;
  if (!node.member) return;
  const auto& member = *node.member;
  // etcd ignores both flags once it has data. Keeping them as they are spares a restart.
  membership.peers = member.peers();
  membership.listed_for = member.peer_urls();
  membership.srv_fits = member.settings().has("discovery-srv");
  membership.name = member.settings().get("name");
  inputs.likely_address = present_address(node.facts, member);
  inputs.running_image = member.image();
  if (!member.runs_host_binary()) inputs.running_manifest = member.text();
  for (const auto& urls :
       {member.peer_urls(), member.client_urls(), health != nullptr ? health->member.peer_urls : net::Urls()}) {
    for (const auto& url : urls) membership.own_hosts.push_back(url.host);
  }
}

// The data may be too new for the config's image by now.
node::KeptImage image_to_keep(const NodeView& node, const render::Inputs& inputs) {
  const auto& kept = node.state.kept_image;
  if (kept.image.empty() && !node.is_overwritten()) return {};
  const auto wanted = render::draft(inputs, node.facts).image;
  const auto& installed = node.require_member().image();
  if (node.is_overwritten() && wanted.release && wanted.release < render::release_of(installed))
    return {installed, wanted.reference};
  return wanted.reference == kept.instead_of ? kept : node::KeptImage();
}

// The first node's file is often at hand on the others.
bool describes_this_node(const NodeView& node, const config::Node& document) {
  if (document.name && node.member) return is_own_name(node, document.name.value);
  const auto address = net::Ip::parse(document.api_address.value);
  const bool is_of_founder = document.kind == config::Node::Kind::init && !node.state.joined_by.empty();
  return !is_of_founder || !address || address->is_wildcard() || node.facts.has(*address);
}

}  // namespace

bool is_own_name(const NodeView& node, const std::string& name) {
  return node.member &&
         contains(Strings{text::lower(known_name(node)), text::lower(node.member->name())}, text::lower(name));
}

void keep_own_documents(const NodeView& node, UserConfig& user) {
  const auto nodes = user.inputs().nodes;
  // The last document is the command line.
  const auto has = [&](config::Node::Kind kind) {
    return std::any_of(nodes.begin(), nodes.end() - 1, [&](const config::Node& each) { return each.kind == kind; });
  };
  const bool has_both_kinds = has(config::Node::Kind::init) && has(config::Node::Kind::join);
  user.keep_nodes([&](const config::Node& document) {
    const bool is_own_kind = (document.kind == config::Node::Kind::init) == node.state.joined_by.empty();
    if (describes_this_node(node, document) && (!has_both_kinds || is_own_kind || (document.name && node.member)))
      return true;
    const auto* kind = document.kind == config::Node::Kind::init ? "InitConfiguration" : "JoinConfiguration";
    user.diagnostics.warn({document.source}, std::string("the ") + kind + " describes another node, and is ignored");
    return false;
  });
}

void raise_file_problems(const UserConfig& user, const host::Facts& facts) {
  if (user.diagnostics.problems.empty()) return;
  auto inputs = user.inputs();
  inputs.may_be_elsewhere = true;
  inputs.membership.stage = flags::Stage::member;
  // The cluster's version is not known yet, so no flag can be faulted for it.
  if (!render::highest(inputs, &config::LocalEtcd::image_tag)) inputs.running_image = "etcd:unknown";
  inputs.likely_address = net::Ip::loopback(net::Family::v4);
  auto diagnostics = user.diagnostics;
  render::render(inputs, facts, diagnostics);
  diagnostics.raise();
}

render::Plan render_after(const render::Inputs& inputs, const host::Facts& facts, Diagnostics& diagnostics) {
  const bool files_are_sound = diagnostics.problems.empty();
  auto plan = render::render(inputs, facts, diagnostics);
  // The address may stand in a file that could not be read.
  if (!files_are_sound)
    std::erase_if(diagnostics.problems, [](const Problem& problem) { return problem.id == ProblemId::no_address; });
  return plan;
}

void forget_address(node::OwnLayer& layer) {
  layers::edit_sources(layer, [&](const std::string& /*name*/, config::Documents& documents) {
    for (auto& each : documents.nodes) each.etcd.advertise_address = each.api_address = each.node_ip = {};
  });
}

void pin_data(config::LocalEtcd& etcd, const member::Spec& member, const Origin& origin) {
  for (const auto* flag : {"data-dir", "wal-dir"}) etcd.args.push_back({flag, member.settings().get(flag), origin});
}

Strings adopt_if_unknown(NodeView& node, Diagnostics& diagnostics, OnLoss on_loss) {
  auto& state = node.state;
  if (state.layer || !node.member) return {};
  // The stored config stays out of the comparison, or what it adds would look like a flag that was removed by hand.
  render::Inputs inputs;
  inputs.clusters = config::read_saved(state.kubeadm_config, layers::kubeadm_source).clusters;
  describe_member(node, nullptr, inputs);
  // The flags for the list may be still to come, and their absence is no hand edit.
  inputs.revokes = node.member->host_path_of("client-crl-file") == pki::revocations_path(node.certificates_dir);
  auto adopted = node.format->adopt(*node.member, inputs, node.facts);
  const Origin file{node.member->file()};
  for (const auto& loss : adopted.losses) {
    if (on_loss == OnLoss::warn) diagnostics.warn(file, "this cannot be adopted: " + loss.what);
    if (on_loss == OnLoss::refuse)
      diagnostics.refuse(file, "this cannot be adopted: " + loss.what, loss.fix, ProblemId::not_adoptable);
  }
  // What is rendered from a partly adopted member would only have more problems.
  if (on_loss == OnLoss::refuse && !adopted.losses.empty()) diagnostics.raise();
  const auto stored = flags::flatten(config::read_saved(state.stored_config, layers::stored_source).clusters);
  layers::edit_sources(adopted.layer, [&](const std::string& /*name*/, config::Documents& documents) {
    for (auto& each : documents.nodes) {
      config::Cluster own;
      own.etcd = each.etcd;
      each.etcd = flags::subtract(own, stored).etcd;
      for (const auto& arg : each.etcd.args) {
        if (auto copy = stored.etcd; !flags::forget_flag(copy, arg.name)) continue;
        diagnostics.warn({}, "the " + node.member->definition() + "'s " + arg.name +
                                 " overrides the stored config's on this node; " +
                                 ShellCommand("apply --forget").with(arg.name).in_backticks() + " drops it");
      }
    }
  });
  state.layer = std::move(adopted.layer);
  return adopted.summary;
}

SavedInputs saved_inputs(const NodeView& node, const UserConfig& user, const cluster::MemberHealth* health,
                         LostAddress lost, const cluster::Trust& trust) {
  auto state = node.state;
  auto& layer = state.layer ? *state.layer : state.layer.emplace();
  for (const auto& each : user.forgotten) layers::forget(layer, each);
  layers::make_room(layer, user);

  const auto address = node.member ? present_address(node.facts, *node.member) : std::nullopt;
  const bool drops_address =
      address && !node.facts.has(*address) && (lost == LostAddress::detect_anew || names_an_address(user.inputs()));
  if (drops_address) forget_address(layer);
  SavedInputs saved{layers::inputs_of(state), {}};
  user.add_to(saved.inputs);
  describe_member(node, health, saved.inputs);
  saved.inputs.revokes = !node.certificates.revocations.empty() || !trust.list.empty();
  if (drops_address) saved.inputs.likely_address.reset();
  state.kept_image = node.member ? image_to_keep(node, saved.inputs) : node::KeptImage();
  if (!state.kept_image.image.empty()) render::pin_image(saved.inputs, state.kept_image.image);
  layers::remember(state, user);
  saved.next = std::move(state);
  return saved;
}

}  // namespace etcdboot::phases
