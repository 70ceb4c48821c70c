#include <fmt/core.h>

#include "lib/cluster/membership.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/path.hpp"
#include "phases/backup/swap.hpp"

namespace etcdboot::phases {
namespace {

using manifest::Manifest;

std::string free_loopback_url(std::uint16_t& port) {
  net::Url url{"https", "127.0.0.1", port};
  while (!host::bind_fault(url).empty() && url.port < 32000) ++url.port;
  port = static_cast<std::uint16_t>(url.port + 1);
  return url.str();
}

// `force-new-cluster` runs once, on the staged copy, in a pod of its own that listens on loopback alone. So the flag
// is never in the member's manifest, and no client writes to data that may yet be dropped.
Manifest forcing_pod(const Manifest& member, const node::Data& data) {
  std::uint16_t port = 23790;
  const auto scheme = [&](const char* flag, const std::string& url) {
    return member.settings().has(flag) ? url : text::replace_all(url, "https:", "http:");
  };
  const auto staging = member.settings().get("data-dir") + data.staging_dir().substr(data.directory().size());
  auto pod = member
                 .with_flags({{"force-new-cluster", "true"},
                              {"data-dir", staging},
                              {"wal-dir", ""},
                              {"listen-client-urls", scheme("cert-file", free_loopback_url(port))},
                              {"listen-peer-urls", scheme("peer-cert-file", free_loopback_url(port))},
                              {"listen-metrics-urls", ""},
                              {"listen-client-http-urls", ""}})
                 .pod();
  pod.slot("metadata") = doc::Value::map({{"name", helper_pod}, {"namespace", "kube-system"}});
  pod.slot("metadata").slot("annotations").slot("etcdboot/run") = pki::random_hex(8);
  auto container = *manifest::find_container(pod);
  for (const auto* key : {"livenessProbe", "readinessProbe", "startupProbe", "ports"}) container.erase(key);
  pod.slot("spec").slot("containers") = doc::Value::list({container});
  pod.slot("spec").slot("restartPolicy") = "Never";
  return Manifest(std::move(pod));
}

void force_new_cluster(Run& run, const Refounding& refounding) {
  const auto& member = refounding.plan.manifest;
  const auto forcing = forcing_pod(member, node::Data(run.files, member));
  etcd::Client client(forcing.local_endpoints(), client_tls(run, refounding.certificates.bundle, member));
  Pod helper(run, helper_pod);
  run.say("dropping the other members from the copy");
  helper.start(forcing);
  const auto status = helper.await_healthy(client.tls());
  cluster::update_peer_urls(client, status.member_id, member.peer_urls(), run.timeout);
  // A write makes etcd sync its log, with all that came before.
  etcd::retrying(run.timeout, [&] { client.erase(cluster::lock_key); });
  if (client.members().members.size() != 1)
    throw Error("etcd has kept other members in spite of force-new-cluster", "restore a snapshot instead");
  helper.stop(forcing);
}

// Returns the other members.
Strings refuse_with_quorum(Run& run, const Local& local) {
  auto client = client_for(run, local);
  cluster::Survey survey;
  // An election, or a member that is restarting, looks like lost quorum for a moment.
  poll_until(
      std::min<Duration>(run.timeout, 5s),
      [&] {
        try {
          survey = survey_from(run, local, client);
        } catch (const etcd::Failure& failure) {
          if (failure.cause() == etcd::Cause::certificate)
            throw Error(Exit::preflight, std::string("cannot tell whether there is quorum: ") + failure.what(),
                        "run `etcdboot certs renew` first");
        }
        return survey.has_quorum;
      },
      250ms);
  if (survey.has_quorum) {
    throw Error(
        Exit::preflight, "the cluster has quorum, and recover would split it in two",
        "remove dead members with `etcdboot member remove`; if this one is broken, use `etcdboot join --replace`");
  }
  const auto* own = own_seat(local, survey);
  Strings others;
  for (const auto& seat : survey.seats) {
    if (&seat == own) continue;
    others.push_back(seat.member.whereabouts());
    if (!seat.status) continue;
    const bool is_ahead = own == nullptr || !own->status || seat.status->committed_index > own->status->committed_index;
    run.warn(fmt::format("{} still answers{}", seat.member.label(),
                         is_ahead ? ", and may hold later writes than this member; consider recovering there" : ""));
  }
  std::sort(others.begin(), others.end());
  return others;
}

// etcd may be down, so its config is read from the database.
void read_config_from_disk(const Run& run, Local& local, const node::Data& data) {
  try {
    const auto stored = etcd::read_contents(run.files.real(data.database()), cluster::config_key).value;
    if (!stored.empty())
      local.state.stored_config = cluster::verify_config(stored, local.certificates[pki::Role::ca].certificate);
  } catch (const Error& error) {
    run.detail(std::string("using the saved copy of the stored config: ") + error.what());
  }
}

}  // namespace

Report recover(Run& run) {
  const auto journal = run.options.dry_run ? std::nullopt : run.begin_changes();
  if (const auto status = resume_refounding(run, journal, "")) return refounding_report(run, *status, {});
  auto local = inspect_node(run);
  const auto old = local.require_manifest();
  const node::Data data(run.files, old);
  if (data.identity().member_id == 0)
    throw Error(Exit::preflight, "this node has no data to recover in " + data.directory(),
                "run recover on another member, or `etcdboot snapshot restore`");
  const auto given = read_given_for_member(run, local);
  const auto former = refuse_with_quorum(run, local);
  // A recovery changes as little as it can, so config and image are those that the member last ran with.
  if (!local.state.layer) read_config_from_disk(run, local, data);
  adopt_if_unknown(run, local);
  const auto size =
      run.files.size_of_tree(path::join(data.member_dir(), "snap")) + run.files.size_of_tree(data.wal_dir());
  auto recalled = recall(run, local, given, nullptr, LostAddress::detect_anew);
  render::pin_image(recalled.inputs, old.image());
  const auto refounding = plan_refounding(run, local, std::move(recalled), given.diagnostics, size);
  const auto& next = refounding.plan.manifest;
  if (next.data_dir() != old.data_dir() || next.wal_dir() != old.wal_dir() || next.image() != old.image()) {
    throw Error(Exit::preflight, "recover keeps the member's image, data-dir and wal-dir, and the config names others",
                "change them afterwards, with `etcdboot apply`");
  }
  if (run.options.dry_run) return {next.pod()};
  run.ask(
      fmt::format("Make {} at {} a one-member cluster with its own data? Writes that only other members hold are lost; "
                  "and if those still run "
                  "somewhere out of reach, there will be two clusters.",
                  next.name(), text::join(net::to_strings(next.peer_urls()), ",")));
  const auto status = refound(run, local, refounding, "", [&](Pod& pod) {
    run.say("stopping etcd, and copying its data");
    pod.stop(old);
    data.copy_to_staging();
    force_new_cluster(run, refounding);
  });
  run.say(next.name() + " is now a cluster of one");
  return refounding_report(run, status, former);
}

}  // namespace etcdboot::phases
