#include "phases/up/observe.hpp"

#include "lib/certs/keys.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/inventory.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/up/plan_config.hpp"
#include "phases/up/plan_data.hpp"
#include "phases/views/invite.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::phases {
namespace {

std::vector<net::Ip> addresses_of(const member::Spec& member) {
  std::vector<net::Ip> addresses;
  for (const auto* list : {&flags::listen_flags(), &flags::advertise_flags()}) {
    for (const auto& flag : *list) {
      for (const auto& url : member.settings().urls(flag)) {
        if (const auto ip = url.ip(); ip && ip->is_routable()) add_once(addresses, *ip);
      }
    }
  }
  return addresses;
}

void find_members_ahead(const World& world, UpView& view, const std::vector<etcd::PeerAnswer>& answers,
                        const net::Tls& tls) {
  if (!view.volume || answers.empty()) return;
  look_up_more(world, view.inventory.names, view.volume->other_urls);
  for (const auto& answer : answers) {
    if (etcd::revision_of_peer(world.network(), answer.url, tls).value_or(UINT64_MAX) > view.own_copy.revision)
      view.ahead.push_back(answer.url);
  }
}

// These rules hold for a founder alone. A replacement's name or address need not be in the list.
bool is_about_founding(const Problem& problem) {
  return problem.id == ProblemId::rule_b7 || problem.id == ProblemId::rule_b8;
}

}  // namespace

UpObserver::UpObserver(const World& world, UserConfig user, std::string invite_file)
    : world_(world), given_(std::move(user)), invite_file_(std::move(invite_file)) {}

render::Plan UpObserver::draft_for(const NodeView& node, Diagnostics& diagnostics) const {
  auto state = node.state;
  state.stored_config = stored_config_.value_or(state.stored_config);
  if (invite_ && state.kubeadm_config.empty()) state.kubeadm_config = invite_->kubeadm_config;
  render::Inputs inputs;
  if (!given_.has_cluster_file()) {
    inputs.clusters = layers::shared_clusters(state);
    inputs.membership.stage = inputs.clusters.empty() ? flags::Stage::found : flags::Stage::join;
  }
  (node.member && node.data.wal.may_hold_history() ? user_ : invited_user()).add_to(inputs);
  return render::render(inputs, node.facts, diagnostics);
}

UserConfig UpObserver::invited_user() const {
  auto user = user_;
  if (invite_) add_invite_layer(user, *invite_, invite_file_);
  return user;
}

void UpObserver::look_at_invite(const NodeView& node) {
  if (invite_file_.empty() || invite_) return;
  const auto open = [&] {
    if (!unopened_) unopened_ = read_invite(world_, invite_file_);
    if (unopened_) open_invite(world_, *unopened_, 0s);
    invite_ = unopened_;
  };
  if (!node.member || !node.data.wal.may_hold_history()) return open();
  if (!std::exchange(has_tried_invite_, true)) world_.if_possible("going on without the invite: ", open);
}

// An address that the member would be given again, as behind NAT, is not lost.
void UpObserver::follow_host(UpView& view) const {
  auto lost = addresses_of(view.member);
  std::erase_if(lost, [&](const net::Ip& ip) { return view.node.facts.has(ip); });
  if (lost.empty()) return;
  auto node = view.node;
  Diagnostics ignored;
  adopt_if_unknown(node, ignored, OnLoss::warn);
  const auto inputs = saved_inputs(node, node_part_of(user_), nullptr, LostAddress::detect_anew).inputs;
  const auto anew = render::draft(inputs, node.facts);
  const auto kept = addresses_of(anew.member());
  view.has_moved = std::any_of(lost.begin(), lost.end(), [&](const net::Ip& ip) { return !contains(kept, ip); });
  if (view.has_moved) view.member = anew.member();
}

void UpObserver::find_certificates(UpView& view, pki::Needs needs) const {
  const auto& node = view.node;
  const bool runs_as_it_is = view.has_data() && !view.volume && !view.has_moved;
  view.certificates = node.certificates;
  if (runs_as_it_is) return;
  needs.directory = node.certificates_dir;
  if (invite_) view.certificates = certs::with_offered(view.certificates, invite_->certificates, needs.directory);
  certs::add_target_names(needs, view.own_urls());
  view.certificates = certs::certificates_to_ask_with(view.certificates, needs, node.now);
  const auto ca = pki::certificate_path(node.certificates_dir, pki::Role::ca);
  const bool is_alone = !view.has_data() && view.inventory.other_urls(view.member).empty();
  if (is_alone ||
      view.member.host_path_of("peer-cert-file") != pki::certificate_path(node.certificates_dir, pki::Role::peer) ||
      !view.certificates[pki::Role::peer].certificate.empty())
    return;
  throw Error(Exit::preflight, ProblemId::shared_ca,
              "this host lacks the cluster's CA: " + ca + " and its key must be there",
              "copy ca.crt and ca.key from a member, or pass --invite. For a new cluster, make them once with "
              "`etcdboot init phase certs etcd-ca`");
}

void UpObserver::look_at_node(UpView& view) {
  auto& node = view.node;
  node = Observer(world_).node(OnDamage::fail, render::read_needs(given_.inputs()).directory);
  user_ = given_;
  look_at_invite(node);
  if (invite_) view.invited_to = invite_->cluster_id;

  Diagnostics found;
  auto draft = draft_for(node, found);
  view.inventory = observe_inventory(world_, draft.settings);
  while (!invite_ && take_from_slot(user_, view.inventory, draft, node.facts)) draft = draft_for(node, found = {});

  std::vector<member::Spec> places{draft.member()};
  if (node.member && view.has_data()) {
    places = {view.member = *node.member};
    follow_host(view);
  } else {
    std::erase_if(found.problems, is_about_founding);
    if (given_.has_cluster_file() && check_inventory(view.inventory).empty()) found.raise();
    if (node.member) places.push_back(*node.member);
    view.member = draft.member();
    node.data = observe_data(world_, view.member);
    if (view.has_data()) node.identity = node.data.wal.identity;
    node.certificates_dir = view.member.certificates_dir();
    node.certificates = pki::load(world_.files, node.certificates_dir);
    if (view.has_data()) view.volume.emplace();
  }
  view.missing_mounts = missing_mounts_of(world_, places);
  look_up_more(world_, view.inventory.names, view.member.peer_urls());
  if (check_inventory(view.inventory).empty()) find_certificates(view, draft.needs);
  if (view.volume) view.volume = read_data(view);
  if (view.has_data() || view.member.data_dir().empty()) return;
  const node::Data data(world_.files, view.member);
  view.others_below = data.others_below();
  view.set_aside = data.set_aside_here();
  for (const auto& path : node.state.set_aside) {
    if (path::base_name(path).starts_with("member") && world_.files.exists(path)) add_once(view.set_aside, path);
  }
}

const VolumeView& UpObserver::read_data(const UpView& view) {
  const auto authority = credentials_for(world_, view.certificates, view.member).client.authority;
  const auto key = view.node.data.directory + etcd::to_string(view.node.identity.member_id) + authority;
  // The database of a running etcd changes, and may not be read whole at the first try.
  const bool is_new = std::exchange(volume_key_, key) != key;
  if (is_new || view.node.data.is_open.is_yes()) volume_ = observe_volume(world_, view.member, view.certificates);
  return volume_;
}

etcd::Id UpObserver::look_at_copies(UpView& view, std::vector<etcd::PeerAnswer> answers,
                                    const Credentials& credentials) {
  const auto& node = view.node;
  const auto& tls = credentials.client;
  auto& own = view.own_copy;
  if (view.has_data()) {
    own = view.volume ? view.volume->copy : cluster::Copy{node.history()};
    own.history.name.cluster_id = node.identity.cluster_id;
    if (!view.volume)
      own.members = etcd::read_stored_members(world_.files, node::Data(world_.files, view.member).database());
    // The only voter is its own quorum.
    own.live_at = node.data.is_open.is_yes() && own.members.size() == 1 ? node.now : node.last_seen.time;
  }
  const auto expected = view.has_data() ? node.identity.cluster_id : cluster_in(answers);
  const bool has_other_cluster = std::ranges::any_of(answers, [&](const etcd::PeerAnswer& answer) {
    return answer.list.cluster_id != 0 && answer.list.cluster_id != expected;
  });
  const bool is_outgrown = std::ranges::any_of(answers, [&](const etcd::PeerAnswer& answer) {
    return cluster::compare(own, {.history = {{answer.list.cluster_id}}, .members = answer.list.members}) ==
           cluster::Relation::behind;
  });
  if (!has_other_cluster && !is_outgrown) return expected;

  // Members may have joined since the node last noted them, and all count towards a majority.
  net::Urls unasked;
  for (const auto& member : own.members) {
    const auto is_asked = [&](const etcd::PeerAnswer& answer) { return contains(member.peer_urls, answer.url); };
    if (member.id != node.identity.member_id && first_where(answers, is_asked) == nullptr)
      append(unasked, member.peer_urls);
  }
  append(answers, etcd::ask_peers(world_.network(), unasked, credentials.peer));
  auto running = observe_running_copies(world_, answers, tls);
  const auto slots = view.inventory.urls();
  for (auto& each : running) each.is_in_the_way = std::ranges::find_first_of(each.urls, slots) != each.urls.end();
  if (view.has_data() && node.data.is_open.is_yes()) {
    etcd::Client client(world_.network(), view.member.local_endpoints(), tls, expected);
    ask_about_copy(client, own);
  }
  if (view.has_data() && has_other_cluster && own.revision == 0) {
    const auto& on_disk = read_data(view).copy;
    if (on_disk.revision != 0) own.history = on_disk.history;
    own.revision = on_disk.revision;
  }
  return choose_cluster(view, std::move(running));
}

void UpObserver::look_at_cluster(UpView& view) {
  const auto& node = view.node;
  const auto credentials = credentials_for(world_, view.certificates, view.member);
  const auto slots = view.inventory.other_urls(view.member);
  // Members that are in no slot may be all that answer.
  auto places = slots;
  for (const auto& url : view.has_data() ? node.state.peer_urls : net::Urls()) add_once(places, url);
  for (const auto& url : view.volume ? view.volume->other_urls : net::Urls()) add_once(places, url);
  auto answers = etcd::ask_peers(world_.network(), places, credentials.peer);
  for (const auto& answer : answers) {
    if (contains(slots, answer.url)) view.answers.push_back(answer);
  }
  if (view.volume) view.member_answers = answers;
  const auto cluster_id = look_at_copies(view, answers, credentials);
  std::erase_if(answers, [&](const etcd::PeerAnswer& answer) { return answer.list.cluster_id != cluster_id; });

  const bool is_own_cluster = view.has_data() && cluster_id == node.identity.cluster_id;
  auto endpoints = is_own_cluster && node.data.is_open.is_yes() ? view.member.local_endpoints() : net::Urls();
  append(endpoints, etcd::client_urls_in(answers));
  if (invite_) append(endpoints, invite_->endpoints);
  if (endpoints.empty()) return find_members_ahead(world_, view, answers, credentials.peer);
  cluster::Leads leads{credentials.peer,
                       {},
                       etcd::MemberList{cluster_id, {}},
                       is_own_cluster && !has_lost_writes_ ? net::Urls() : view.own_urls()};
  for (const auto& answer : answers) leads.peer_urls.push_back(answer.url);
  etcd::Client client(world_.network(), endpoints, credentials.client, cluster_id);
  view.survey = cluster::take_survey(client, leads);
  look_up_more(world_, view.inventory.names, view.survey.peer_urls());
  view.surveyed = {.history = cluster::History{{view.survey.cluster_id}}, .members = view.survey.list().members};
  const bool is_new_here = view.volume || !view.has_data() || !why_data_is_spent(view).empty();
  if (!view.survey.is_confirmed()) return find_members_ahead(world_, view, answers, credentials.peer);
  if (!is_new_here && node.last_seen.upload_order != 0) return;
  const auto stored = etcd::retrying(client, 10s, [&] { return client.get(cluster::config_key); }).value;
  view.lacks_stored_config = stored.empty() && node.last_seen.upload_order == 0;
  if (!is_new_here) return;
  stored_config_ =
      stored.empty() ? "" : cluster::verify_config(stored, credentials.client.authority, credentials.client.revoked);
  const auto record = etcd::retrying(client, 10s, [&] { return client.get(cluster::history_key); }).value;
  view.surveyed.history = cluster::History::of(view.survey.cluster_id, stored, record);
}

UpView UpObserver::look() {
  UpView view{.has_lost_writes = has_lost_writes_};
  const auto known = stored_config_;
  look_at_node(view);
  if (check_inventory(view.inventory).empty()) look_at_cluster(view);
  // Without a file, only the stored config tells where this node's data and its slot are.
  if (!given_.has_cluster_file() && !known && stored_config_) return look();
  if (view.volume) look_up_more(world_, view.inventory.names, view.volume->own_urls);
  view.stored_config =
      stored_config_.value_or(view.volume ? view.volume->stored_config : view.node.state.stored_config);
  if (view.volume && !stored_config_) view.lacks_stored_config = view.stored_config.empty();
  if (view.stored_config.empty() && given_.has_cluster_file()) view.stored_config = cluster_wide_part_of(given_);
  return view;
}

}  // namespace etcdboot::phases
