#include "phases/common/local.hpp"

#include "lib/cluster/membership.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/etcd/peer.hpp"
#include "lib/net/dns.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/pki/issue.hpp"
#include "lib/pki/store.hpp"

namespace etcdboot::phases {
namespace {

using manifest::Manifest;
using pki::Role;

std::string file_in_flag(const Run& run, const std::optional<Manifest>& manifest, const std::string& flag) {
  const auto path = manifest ? manifest->host_path_of(flag) : "";
  return path.empty() ? "" : run.files.read(path).value_or("");
}

// The pair that the manifest's flags name, where that is not the usual one.
pki::Pair custom_pair(const Run& run, const std::optional<Manifest>& manifest, const std::string& side, Role usual) {
  if (!manifest ||
      manifest->host_path_of(side + "cert-file") == pki::certificate_path(manifest->certificates_dir(), usual))
    return {};
  return {file_in_flag(run, manifest, side + "cert-file"), file_in_flag(run, manifest, side + "key-file")};
}

std::string authority_in_force(const Run& run, const pki::Bundle& certificates, const std::optional<Manifest>& manifest,
                               const std::string& flag) {
  const bool is_usual =
      !manifest || manifest->host_path_of(flag) == pki::certificate_path(manifest->certificates_dir(), Role::ca);
  const auto custom = is_usual ? "" : file_in_flag(run, manifest, flag);
  return custom.empty() ? certificates[Role::ca].certificate : custom;
}

etcd::MemberList members_on_disk(const Run& run, const Local& local) {
  if (!local.manifest || local.manifest->data_dir().empty()) return {};
  auto members = etcd::read_stored_members(run.files.real(node::Data(run.files, *local.manifest).database()));
  // etcd 3.5 keeps no names or client URLs there. Members are likely to serve as this one does.
  for (auto& member : members) {
    if (member.id == local.identity.member_id) member.name = local.manifest->name();
    if (member.has_started() || member.peer_urls.empty()) continue;
    for (const auto& own : local.manifest->client_urls())
      add_once(member.client_urls, {own.scheme, member.peer_urls.front().host, own.port});
  }
  return {local.identity.cluster_id, std::move(members)};
}

// Peer ports tell the member list even without quorum.
etcd::MemberList members_from_peers(const Run& run, const Local& local) {
  auto on_disk = members_on_disk(run, local);
  auto urls = local.manifest ? local.manifest->peer_urls() : net::Urls();
  for (const auto& url : local.state.peer_urls) add_once(urls, url);
  for (const auto& member : on_disk.members) {
    for (const auto& url : member.peer_urls) add_once(urls, url);
  }
  for (const auto& peer : local.manifest ? local.manifest->peers() : std::vector<flags::Peer>()) {
    for (const auto& url : peer.urls) add_once(urls, url);
  }
  for (auto& answer : etcd::ask_peers(urls, peer_tls(run, local.certificates, local.manifest))) {
    const bool is_ours = local.identity.cluster_id == 0 || answer.list.cluster_id == local.identity.cluster_id;
    if (answer.fault.empty() && is_ours) return std::move(answer.list);
  }
  return on_disk;
}

}  // namespace

const Manifest& Local::require_manifest() const {
  if (manifest) return *manifest;
  throw Error(Exit::preflight, std::string("this node has no etcd member: ") + manifest::file + " is not there",
              "run `etcdboot init` or `etcdboot join` first; to ask a cluster from elsewhere, pass --endpoints");
}

std::optional<Manifest> read_installed(const Run& run) {
  const auto text = run.files.read(manifest::file);
  return text ? std::optional(Manifest::parse(*text, run.files.real(manifest::file))) : std::nullopt;
}

Local inspect_node(Run& run, const std::string& certificates_dir) {
  Local local{node::load_state(run.files), read_installed(run), {}, certificates_dir, {}, {}};
  local.manifest = local.installed;
  const auto journal = node::load_journal(run.files).value_or(node::Journal());
  for (const auto* text : {&journal.old_manifest, &journal.new_manifest, &std::as_const(local.state.manifest)}) {
    if (!local.manifest && !text->empty()) local.manifest = Manifest::parse(*text, node::state_dir);
  }
  append(local.state.endpoints, journal.endpoints);
  if (local.manifest) local.certificates_dir = local.manifest->certificates_dir();
  if (!local.manifest && !run.options.cert_dir.empty()) local.certificates_dir = host::absolute(run.options.cert_dir);
  if (local.certificates_dir.empty()) local.certificates_dir = pki::Needs().directory;
  local.certificates = pki::load(run.files, local.certificates_dir);
  if (local.manifest && !local.manifest->data_dir().empty())
    local.identity = node::Data(run.files, *local.manifest).identity();
  if (local.identity.member_id == 0)
    local.identity = {local.state.cluster_id, local.state.member_id != 0 ? local.state.member_id : journal.member_id};
  return local;
}

net::Tls client_tls(const Run& run, const pki::Bundle& certificates, const std::optional<Manifest>& manifest) {
  const auto authority = authority_in_force(run, certificates, manifest, "trusted-ca-file");
  const auto& usual = certificates[Role::healthcheck_client];
  const auto is_usable = [&](const pki::Pair& pair) {
    const auto certificate = pki::Certificate::parse(pair.certificate);
    return certificate && certificate->client_auth && !certificate->has_expired() &&
           pki::is_signed_by(pair.certificate, authority) && pki::key_matches(pair);
  };
  if (is_usable(usual)) return {authority, usual.certificate, usual.key};
  auto pairs =
      std::vector{certificates[Role::apiserver_client], certificates[Role::peer],
                  custom_pair(run, manifest, "", Role::server), custom_pair(run, manifest, "peer-", Role::peer)};
  if (pki::key_matches(certificates[Role::ca])) {
    pairs.insert(pairs.begin(),
                 pki::short_lived_client({pki::info(Role::healthcheck_client).common_name}, certificates[Role::ca]));
  }
  const auto* pair = first_where(pairs, is_usable);
  return pair != nullptr ? net::Tls{authority, pair->certificate, pair->key}
                         : net::Tls{authority, usual.certificate, usual.key};
}

net::Tls peer_tls(const Run& run, const pki::Bundle& certificates, const std::optional<Manifest>& manifest) {
  auto pair = custom_pair(run, manifest, "peer-client-", Role::peer);
  if (pair.certificate.empty()) pair = custom_pair(run, manifest, "peer-", Role::peer);
  if (pair.certificate.empty()) pair = certificates[Role::peer];
  // With auto-tls peers have no CA in common, and etcd itself checks nothing.
  const bool verify =
      !manifest || manifest->settings().has("peer-cert-file") || !manifest->settings().is_on("peer-auto-tls");
  return {authority_in_force(run, certificates, manifest, "peer-trusted-ca-file"), pair.certificate, pair.key, verify};
}

pki::Pair signing_pair(const Run& run, const Local& local) {
  const auto authority = authority_in_force(run, local.certificates, local.manifest, "trusted-ca-file");
  // Where peers have a CA of their own, readers know only the clients' CA, which has signed the server's certificate.
  for (const auto& pair : {local.certificates[Role::peer], custom_pair(run, local.manifest, "peer-", Role::peer),
                           custom_pair(run, local.manifest, "", Role::server)}) {
    if (pki::key_matches(pair) && pki::is_signed_by(pair.certificate, authority)) return pair;
  }
  throw Error(Exit::preflight,
              "an upload is signed with a member's peer key, and this host has none in " + local.certificates_dir,
              "run it on a member");
}

net::Urls typed_endpoints(const Run& run) {
  net::Urls endpoints;
  for (const auto& typed : text::list_items(text::join(run.options.endpoints, ","))) {
    const auto url = net::parse_endpoint(typed, 2379);
    if (!url)
      throw Error(Exit::invalid, "--endpoints: " + text::quote(typed) + " is not an endpoint",
                  "write HOST, HOST:PORT or a URL");
    endpoints.push_back(*url);
  }
  return endpoints;
}

etcd::Client client_for(const Run& run, const Local& local) {
  auto endpoints = typed_endpoints(run);
  if (endpoints.empty()) {
    if (local.state.endpoints.empty() || local.manifest) endpoints = local.require_manifest().local_endpoints();
    append(endpoints, local.state.endpoints);
  }
  const auto tls = client_tls(run, local.certificates, local.manifest);
  if (tls.authority.empty() && first_where(endpoints, [](const net::Url& url) { return url.is_secure(); }) != nullptr) {
    throw Error(Exit::preflight,
                "etcd's CA " + pki::certificate_path(local.certificates_dir, Role::ca) + " is not there",
                "put it back, or name its folder with --cert-dir");
  }
  return {endpoints, tls};
}

cluster::Survey survey_from(const Run& run, const Local& local, etcd::Client& client) {
  const bool is_typed = !run.options.endpoints.empty();
  const auto is_ours = [&](const cluster::Survey& survey) {
    return is_typed || local.identity.cluster_id == 0 || survey.cluster_id == local.identity.cluster_id;
  };
  const auto patience = std::min<Duration>(run.timeout, 3s);
  etcd::MemberList list;
  try {
    if (auto survey = cluster::take_survey(client, patience); is_ours(survey)) return survey;
    throw etcd::Failure(etcd::Cause::unreachable,
                        "etcd at " + client.endpoints().front().str() + " now belongs to another cluster",
                        "run `etcdboot reset --local`, then join that one");
  } catch (const etcd::Failure& failure) {
    if (failure.cause() == etcd::Cause::certificate || is_typed) throw;
    list = members_from_peers(run, local);
    if (list.members.empty()) throw;
  }
  auto survey = cluster::survey_members(list, client);
  if (!survey.has_quorum) return survey;
  client.use(survey.endpoints());
  return cluster::take_survey(client, patience);
}

void require_live_changes(const flags::Release& version) {
  if (!version || version->minor > 3) return;
  throw Error(Exit::preflight,
              "a member runs etcd " + version->str() + ", and a live change needs 3.4 or later, which has learners",
              "upgrade etcd first");
}

cluster::Survey survey_for_change(const Run& run, const Local& local, etcd::Client& client) {
  auto survey = as_preflight([&] { return survey_from(run, local, client); });
  cluster::require_quorum(survey);
  require_live_changes(survey.version());
  return survey;
}

const cluster::MemberHealth* own_seat(const Local& local, const cluster::Survey& survey) {
  if (local.identity.member_id != 0 || !local.manifest) return survey.find(local.identity.member_id);
  return first_where(survey.seats, [&](const cluster::MemberHealth& seat) {
    return net::same_peers(seat.member.peer_urls, local.manifest->peer_urls());
  });
}

void note_membership(node::State& state, const cluster::Survey& survey, etcd::Id member) {
  state.member_id = member;
  state.cluster_id = survey.cluster_id;
  state.peer_urls = survey.peer_urls(member);
  state.endpoints.clear();
  for (const auto& seat : survey.seats) {
    if (seat.member.id != member)
      append(state.endpoints, seat.status ? net::Urls{seat.endpoint} : seat.member.client_urls);
  }
}

std::unique_ptr<cluster::Lock> take_lock(Run& run, etcd::Client& client, const std::string& work) {
  const auto node = host::is_root() || run.files.is_rooted() ? run.node_id() : pki::random_hex(8);
  std::string shown;
  return std::make_unique<cluster::Lock>(client, cluster::Holder{node, work}, run.timeout,
                                         [&](const std::string& what) {
                                           if (std::exchange(shown, what) != what) run.say("waiting for " + what);
                                         });
}

void hand_over_leadership(const Run& run, const etcd::Client& client, const cluster::Survey& survey, etcd::Id member) {
  if (const auto heir = cluster::step_down(client, survey, member); !heir.empty())
    run.say("moved leadership to " + heir);
}

std::string read_stored_config(etcd::Client& client) {
  const auto stored = client.get(cluster::config_key);
  return stored.revision == 0 ? "" : cluster::verify_config(stored.value, client.tls().authority);
}

}  // namespace etcdboot::phases
