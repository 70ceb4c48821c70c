#include "phases/adopt/plan.hpp"

#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/flags/table.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/pki/store.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/room.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {
namespace {

// The name and the address, where the next render could not tell them from the member.
config::Node describe_host(const AdoptView& view) {
  const auto& facts = view.node.facts;
  config::Node host;
  host.name.value = text::lower(facts.name);
  for (const auto& url : view.wanted.peer_urls()) {
    for (const auto& ip : url.ip() ? std::vector<net::Ip>() : view.names[url.host].addresses) {
      const bool is_best = ip.is_routable() ? facts.has(ip) : !host.etcd.advertise_address && !facts.default_address;
      if (is_best) host.etcd.advertise_address.value = ip.is_routable() ? ip.str() : "127.0.0.1";
    }
  }
  return host;
}

// What the node's layers must add, for it to render the member that it has.
config::Cluster missing_settings(const NodeView& node, Diagnostics& diagnostics) {
  const auto adopted = node.format->adopt(node.require_member(), saved_inputs(node, {}, nullptr).inputs, node.facts);
  for (const auto& loss : adopted.losses)
    diagnostics.refuse({}, "this cannot be adopted: " + loss.what, "", ProblemId::not_adoptable);
  const auto documents = config::read_saved(adopted.layer.sources.at(0).yaml, node::former_source);
  auto settings = flags::flatten(documents.clusters);
  settings.etcd = documents.nodes.at(0).etcd;
  if (const auto* data =
          first_where(settings.etcd.args, [](const config::Arg& arg) { return arg.name == "data-dir"; })) {
    settings.etcd.data_dir.value = data->value;
    flags::forget_flag(settings.etcd, "data-dir");
  }
  return settings;
}

// Only a stored config that stays as it is can differ from the member.
void override_stored_config(NodeView& node, config::Node host, Diagnostics& diagnostics) {
  const auto stored = stored_document(node.state.stored_config);
  auto own = missing_settings(node, diagnostics);
  if (!own.etcd.user) own.etcd.user.value = "root";
  for (const auto field : {&config::LocalEtcd::binary, &config::LocalEtcd::user}) {
    if (!(stored.etcd.*field) || (stored.etcd.*field).value == (own.etcd.*field).value) own.etcd.*field = {};
  }
  if (config::is_blank(own)) return;
  for (const auto& [name, value] : layers::values_in(own)) {
    diagnostics.warn({}, "this member's " + name + " overrides the stored config's on this node; " +
                             ShellCommand("apply --forget").with(name).in_backticks() + " drops it");
  }
  own.etcd.advertise_address = host.etcd.advertise_address;
  host.etcd = std::exchange(own.etcd, {});
  node.state.layer->sources.back().yaml = config::to_yaml({{own}, {host}});
}

// The seal and the record of trust are the only changes that an adoption makes.
void refuse_other_changes(const NodeView& node, Diagnostics& diagnostics) {
  const auto plain = render::draft(saved_inputs(node, {}, nullptr).inputs, node.facts);
  for (const auto& each : settings_that_differ(*node.format, node.require_member(), plain)) {
    const auto flag = each.kind == "variable" ? flags::flag_of(each.name) : each.name;
    const auto as_set = [](const std::optional<std::string>& list) {
      return text::distinct(text::list_items(list.value_or("")));
    };
    const bool is_respelled = std::ranges::is_permutation(as_set(each.before), as_set(each.after));
    if (flags::is_founding(flag) || flag == "discovery-srv-name" || is_respelled ||
        (!each.before && flag.ends_with("crl-file")))
      continue;
    diagnostics.refuse({},
                       "this cannot be adopted: its " + each.name + " would change from " +
                           text::quote(each.before.value_or("")) + " to " + text::quote(each.after.value_or("")),
                       "make that change with the tool that runs it, and restart it", ProblemId::not_adoptable);
  }
}

}  // namespace

std::vector<Difference> settings_that_differ(const supervisor::Format& format, const member::Spec& before,
                                             const render::Plan& after) {
  auto differences = list_differences(format, before, after);
  std::erase_if(differences, [&](const Difference& each) { return each.kind == before.terms().kind; });
  return differences;
}

AdoptPlan render_adoption(AdoptView view, const UserConfig& user) {
  AdoptPlan plan;
  plan.view = std::move(view);
  const auto& survey = plan.view.survey;
  auto& diagnostics = plan.diagnostics = user.diagnostics;
  auto node = plan.view.node;
  node.member = plan.view.wanted;
  node.state = {};

  const auto host = describe_host(plan.view);
  auto& sources = node.state.layer.emplace().sources = {{node::adopted_source, config::to_yaml({{}, {host}})}};
  const auto own = missing_settings(node, diagnostics);
  sources.insert(sources.begin(), {node::former_source, config::to_yaml({{own}, {}})});
  const auto address = render::draft(saved_inputs(node, {}, nullptr).inputs, node.facts).machine.address;
  // What --etcd-arg replaces may be unfit for any member.
  auto shareable = own;
  const auto given = user.inputs().nodes.back().etcd.args;
  for (const auto& arg : given) flags::forget_flag(shareable.etcd, arg.name);
  node.state.stored_config = config_to_store(shareable, address, plan.view.upload.yaml, survey);
  override_stored_config(node, host, diagnostics);
  refuse_other_changes(node, diagnostics);

  auto saved = saved_inputs(node, user, survey.find(plan.view.member_id), LostAddress::refuse, plan.view.trust);
  plan.rendered = render::render(saved.inputs, node.facts, diagnostics);
  // The notices are about kubeadm's defaults, which the member never had, and the lines are in no file of the user's.
  std::erase_if(diagnostics.notices, [](const Notice& each) { return !each.warning; });
  for (auto& each : diagnostics.notices) each.origin = {};
  for (auto& each : diagnostics.problems) {
    if (!each.origin.source.ends_with(node::former_source) && each.origin.source != layers::stored_source) continue;
    each.origin = {plan.view.service};
    each.fix += "; `etcdboot adopt --etcd-arg NAME=VALUE` changes a flag on the way";
  }
  plan.differences = settings_that_differ(*node.format, plan.view.former, plan.rendered);
  plan.next = std::move(saved.next);
  plan.next.former = {plan.view.service, plan.view.former.text()};
  layers::note_membership(plan.next, survey, plan.view.member_id);
  return plan;
}

void add_adopt_steps(AdoptPlan& plan, const pki::Bundle& on_disk) {
  const auto& view = plan.view;
  const auto& next = plan.rendered.member();
  if (!next.has_same_data(view.former) || !net::same_urls(next.peer_urls(), view.wanted.peer_urls()))
    plan.findings.push_back({ProblemId::not_adoptable, next.name(),
                             "an adoption moves neither the data nor the peer URL",
                             "adopt the member as it is, and then change that with `etcdboot apply`"});
  append(plan.findings, check_snapshot_room(database_to_copy(view.survey), view.free_for_backups));
  plan.add(AdoptAction::save_snapshot, std::string("save a snapshot in ") + node::backups_dir);
  const auto folder = plan.rendered.needs.directory;
  if (plan.certificates.issued.contains(pki::Role::ca))
    plan.add(AdoptAction::write_certificates, "make a CA, which signs the stored config and the backups");
  if (plan.certificates.differ_from(on_disk))
    plan.add(AdoptAction::write_certificates, "write this node's certificates into " + folder);
  if (plan.next.stored_config != view.upload.yaml) {
    plan.add(AdoptAction::store_config, view.upload.yaml.empty()
                                            ? "store this member's settings as the cluster-wide config"
                                            : "take what this member does not share out of the stored config");
  }
  add_restart(plan, AdoptAction::swap, view.survey, view.member_id);
  plan.add(AdoptAction::swap, "stop " + view.service + ", and start " + next.name() + " from " + next.file());
  plan.add(AdoptAction::swap, "keep " + view.service + " from starting");
}

}  // namespace etcdboot::phases
