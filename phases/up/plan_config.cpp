#include "phases/up/plan_config.hpp"

#include <fmt/core.h>

#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/render/needs.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/checks/versions.hpp"

namespace etcdboot::phases {

void require_one_node(const UserConfig& user) {
  config::Field first;
  for (const auto& node : user.inputs().nodes) {
    if (node.source.empty() || !node.name) continue;
    if (first && text::lower(first.value) != text::lower(node.name.value)) {
      throw Error(Exit::invalid,
                  {{node.name.origin, "the files name two nodes, " + first.value + " and " + node.name.value,
                    "`etcdboot up` takes each InitConfiguration and JoinConfiguration as this node's"}});
    }
    first = node.name;
  }
}

UserConfig node_part_of(UserConfig user) {
  for (auto& part : user.parts) {
    for (auto& node : part.documents.nodes) drop_founding_flags(node);
    if (part.name == layers::command_line_source) continue;
    for (auto& cluster : part.documents.clusters)
      cluster = {.source = cluster.source, .certificates_dir = cluster.certificates_dir};
  }
  return user;
}

std::string cluster_wide_part_of(UserConfig user) {
  user.parts.pop_back();  // The command line is this node's.
  return layers::storable_config(user.inputs().clusters);
}

UserConfig config_for_newcomer(UserConfig user, const UpView& view, Diagnostics& diagnostics) {
  auto own = node_part_of(user);
  if (view.stored_config.empty()) return own;
  node::State state;
  state.stored_config = view.stored_config;
  user.parts.pop_back();
  const auto in_files = flags::without_founding_flags(flags::flatten(user.inputs().clusters));
  if (!config::is_blank(flags::subtract(in_files, flags::flatten(layers::shared_clusters(state)))))
    diagnostics.note({}, "the ClusterConfiguration differs from the stored config, which is the one that counts");
  if (render::draft(joiner_inputs(state, own), view.node.facts).member().has_same_data(view.member)) return own;
  pin_data(own.parts.back().documents.clusters.back().etcd, view.member, {"up"});
  return own;
}

std::optional<certs::CertificateOrder> with_peer_names(const NodeView& node, const net::Urls& urls) {
  using pki::Role;
  const auto& peer = node.certificates[Role::peer].certificate;
  if (node.certificates[Role::ca].key.empty() || certs::covers_hosts(peer, urls)) return std::nullopt;
  auto needs = render::read_needs(layers::inputs_of(node.state));
  needs.node_name = pki::Certificate::first_in(peer).common_name;
  certs::add_target_names(needs, urls);
  return certs::CertificateOrder{node.certificates, needs, {Role::healthcheck_client, Role::apiserver_client}};
}

VolumePlan plan_volume(const UpView& view, const VolumeView& volume, const UserConfig& user) {
  VolumePlan plan{.diagnostics = user.diagnostics};
  auto node = view.node;
  node.member.reset();
  node.state = {.member_id = node.identity.member_id,
                .cluster_id = node.identity.cluster_id,
                .peer_urls = view.inventory.other_urls(view.member),
                .joined_by = "its volume",
                .stored_config = view.stored_config};
  // Members that are in no slot may be the only ones that the node can still find.
  for (const auto& url : volume.other_urls) add_once(node.state.peer_urls, url);
  auto saved = saved_inputs(node, config_for_newcomer(user, view, plan.diagnostics), view.own(), LostAddress::refuse,
                            volume.trust);
  plan.next = std::move(saved.next);
  if (view.own() != nullptr) layers::note_membership(plan.next, view.survey, node.identity.member_id);

  auto& inputs = saved.inputs;
  if (can_resume_data(view.survey.version(), volume.version, view.survey))
    inputs.running_version = view.survey.version();
  if (volume.version &&
      !can_resume_data(render::draft(inputs, node.facts).image.release, volume.version, view.survey)) {
    const auto tag =
        inputs.running_version ? inputs.running_version->str() + "-0" : render::newest_tag(volume.version->minor);
    inputs.nodes.emplace_back().etcd.image_tag = {tag, {"the data's minor"}};
    plan.next.lags_stored_config = true;
    plan.diagnostics.note({}, "the data is from etcd " + volume.version->series() +
                                  ", so that minor is run; `etcdboot apply` upgrades it");
  }
  plan.rendered = render_after(inputs, node.facts, plan.diagnostics);
  // Notices about the stored config were shown when the member first took that config.
  std::erase_if(plan.diagnostics.notices,
                [](const Notice& notice) { return !notice.warning && notice.origin.source == layers::stored_source; });
  const auto& release = plan.rendered.image.release;
  if (release && volume.version && !can_resume_data(release, volume.version, view.survey)) {
    plan.findings.push_back(
        {ProblemId::version_skew, view.node.data.directory,
         fmt::format("the data is from etcd {}, and this host would run {}", volume.version->series(), release->str()),
         "give it a release of " + volume.version->series() + ", and upgrade with `etcdboot apply`"});
  }
  plan.add(OnlyStep::run, "write the certificates, and take the member up as " + plan.rendered.member().name());
  certs::add_target_names(plan.rendered.needs, slot_to_follow(view));
  certs::add_target_names(plan.rendered.needs,
                          view.inventory.names.matching_peers(volume.own_urls, view.member.peer_urls()));
  return plan;
}

}  // namespace etcdboot::phases
