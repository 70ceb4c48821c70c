#include <fmt/core.h>

#include "lib/cluster/membership.hpp"
#include "lib/net/dns.hpp"
#include "lib/render/needs.hpp"
#include "lib/text/path.hpp"
#include "phases/apply/diff.hpp"
#include "phases/apply/restart.hpp"
#include "phases/backup/snapshot.hpp"
#include "phases/commands.hpp"
#include "phases/common/aside.hpp"
#include "phases/common/certificates.hpp"
#include "phases/common/checks.hpp"
#include "phases/common/recall.hpp"

namespace etcdboot::phases {
namespace {

using manifest::Manifest;

class Application {
 public:
  explicit Application(Run& run)
      : run_(run),
        local_(inspect_node(run)),
        old_(local_.require_manifest()),
        given_(read_given_for_member(run, local_)),
        client_(client_for(run, local_)) {}

  Report carry_out() {
    read_cluster();
    plan();
    Report report{doc::Value::map({{"name", old_.name()},
                                   {"changes", list_changes(old_, plan_)},
                                   {"restart", restarts()},
                                   {"applied", !run_.options.dry_run}})};
    if (moves()) {
      const auto spelled = [](const net::Urls& urls) { return text::join(net::to_strings(urls), ","); };
      report.data.slot("changes").push(doc::Value::map({{"kind", "member"},
                                                        {"name", "peer URL"},
                                                        {"old", spelled(listed_urls_)},
                                                        {"new", spelled(plan_.manifest.peer_urls())},
                                                        {"source", ""}}));
    }
    run_.console().preview(report.data);
    refuse_empty_start(run_, old_, plan_.manifest);
    Checks checks(run_);
    check_version(checks);
    checks.raise();
    if (run_.options.dry_run) return report;
    certificates_ = member_certificates(run_, plan_.needs);
    run_.node_id();
    if (restarts() || moves()) {
      change();
    } else {
      write_certificates(run_, plan_.needs.directory, certificates_);
      next_.manifest = old_.text();
      node::save_state(run_.files, next_);
      run_.say("the manifest is as it should be; no restart");
    }
    return report;
  }

 private:
  const cluster::MemberHealth* seat() const { return own_seat(local_, survey_); }
  bool is_up() const { return seat() != nullptr && seat()->is_healthy(); }
  bool restarts() const { return !local_.installed || !old_.runs_as(plan_.manifest); }
  bool moves() const { return !net::same_peers(listed_urls_, plan_.manifest.peer_urls()); }
  etcd::Id own_id() const { return seat() != nullptr ? seat()->member.id : local_.identity.member_id; }

  void read_cluster() {
    try {
      survey_ = survey_from(run_, local_, client_);
      // Another node's restart takes quorum from a cluster of two for some seconds.
      const auto is_back = [&] { return (survey_ = survey_from(run_, local_, client_)).has_quorum; };
      if (!survey_.has_quorum && !run_.options.local && seat() != nullptr && seat()->status)
        poll_until(std::min<Duration>(run_.timeout, 10s), is_back, 200ms);
    } catch (const etcd::Failure& failure) {
      if (!run_.options.local && !run_.options.dry_run && failure.cause() == etcd::Cause::certificate)
        throw Error(Exit::preflight, failure.problems());
      run_.detail(failure.what());
    }
    require_live_changes(survey_.version());
    if (survey_.has_quorum && seat() == nullptr) {
      throw Error(Exit::preflight, "this node is not in the cluster's member list",
                  "run `etcdboot reset --local`, and join again");
    }
    // A member that is down in a cluster without quorum has nothing to lose by a restart.
    const bool is_stranded =
        !survey_.has_quorum && (seat() == nullptr || !seat()->status || survey_.voters() == 1 || !has_old_address());
    is_alone_ = run_.options.local || is_stranded || (run_.options.dry_run && !survey_.has_quorum);
    if (!is_alone_ && !survey_.has_quorum) {
      throw Error(Exit::preflight, "the cluster has no quorum: " + survey_.faults(),
                  "bring members back; to change this one all the same, pass --local; if they are lost, run `etcdboot "
                  "recover`");
    }
    if (is_alone_) run_.note("working from this node's saved copy of the config, with no lock");
    as_preflight([&] { refresh_shared_config(run_, local_, is_alone_ ? nullptr : &client_); });
    listed_urls_ = seat() != nullptr ? seat()->member.peer_urls : old_.peer_urls();
  }

  void plan() {
    const bool is_foreign = !local_.state.layer;
    const auto adopted = adopt_if_unknown(run_, local_);
    if (is_foreign) {
      run_.note(
          adopted.empty()
              ? "adopting a manifest that etcdboot has no record of; it has no hand edits"
              : "adopting a manifest that etcdboot has no record of; its hand edits are kept as this node's layer: " +
                    text::join(adopted, ", "));
    } else if (local_.installed && !local_.state.manifest.empty() && local_.state.manifest != old_.text()) {
      run_.warn(
          "the manifest was changed outside etcdboot; what the config does not say is dropped, and the old file is "
          "kept in " +
          std::string(node::backups_dir));
    }
    if (given_.has_cluster_file())
      run_.note(
          "the ClusterConfiguration is one more layer for this node alone; `etcdboot config upload` changes it for "
          "all");
    auto recalled = recall(run_, local_, given_, seat());
    plan_ = render_checked(run_, recalled.inputs, given_.diagnostics);
    next_ = std::move(recalled.next);
    if (seat() != nullptr) note_membership(next_, survey_, own_id());
    // The list may have the member under a name, such as its SRV target.
    for (const auto& url : moves() ? net::Urls() : listed_urls_)
      add_once(plan_.needs.peer_sans, render::as_san(url.host));
  }

  flags::Release running_version() const {
    return seat() != nullptr && seat()->version() ? seat()->version()
                                                  : flags::Version::parse(render::split_reference(old_.image()).tag);
  }

  void check_version(Checks& checks) const {
    const auto running = running_version();
    if (old_.image() == plan_.manifest.image() || !plan_.image.release) return;
    const auto& wanted = *plan_.image.release;
    if (running && running->minor == wanted.minor) return;
    auto fault = cluster::version_fault(survey_, wanted, own_id());
    if (running && (wanted.minor < running->minor || wanted.minor > running->minor + 1)) {
      fault = fmt::format("this member runs etcd {}, and {} would {} a minor", running->str(), wanted.str(),
                          wanted.minor < running->minor ? "go back" : "skip");
    }
    if (!fault.empty())
      checks.fail("VersionSkew", fault, "upgrade every member one minor at a time; to go back, restore a snapshot");
  }

  void check_host() {
    Checks checks(run_);
    check_names(checks, plan_, {});
    check_kubelet(checks);
    check_manifests_folder(checks);
    check_ports(checks, plan_.manifest, old_);
    check_disk(checks, plan_.manifest, 0);
    check_certificates(checks, plan_.manifest, certificates_.bundle);
    checks.raise();
  }

  void check_others() {
    Checks checks(run_);
    check_version(checks);
    const auto id = own_id();
    // Of two voters the other must be well too, or this one could not come back to it.
    const int needed = std::min(cluster::Survey::majority(survey_.voters()), survey_.voters() - 1);
    if (restarts() && is_up() && survey_.healthy_voters(id) < needed) {
      throw Error(Exit::preflight,
                  "restarting this member would break quorum, as these are down: " + survey_.faults(id),
                  "bring them back or remove them first");
    }
    // Old connections hide an expired certificate, which shows only when a member has to connect anew.
    net::Urls peers;
    for (const auto& other : survey_.seats) {
      if (other.member.id != id && other.is_healthy()) append(peers, other.member.peer_urls);
    }
    check_peers(checks, peers, peer_tls(run_, certificates_.bundle, plan_.manifest));
    checks.raise();
  }

  std::unique_ptr<cluster::Lock> lock_cluster() {
    if (is_alone_) return nullptr;
    try {
      auto lock = take_lock(run_, client_, "the apply on " + old_.name());
      survey_ = survey_for_change(run_, local_, client_);
      return lock;
    } catch (const etcd::Failure& failure) {
      if (failure.cause() != etcd::Cause::no_space) throw;
      throw Error(Exit::preflight, "under the NOSPACE alarm the cluster's lock cannot be had",
                  "run `etcdboot defrag`; or pass --local, on one node at a time");
    }
  }

  // The new image with the old flags, for an upgrade that takes the whole cluster to a new minor.
  std::string fallback_manifest() {
    const auto running = running_version();
    const auto& wanted = plan_.image.release;
    const auto is_behind = [&](const cluster::MemberHealth& other) {
      return other.member.id != own_id() && other.version() && other.version()->minor < wanted->minor;
    };
    if (!wanted || !running || wanted->minor == running->minor || first_where(survey_.seats, is_behind) != nullptr)
      return "";
    auto before = local_;
    before.state.stored_config = node::load_state(run_.files).stored_config;
    auto inputs = recall(run_, before, {}, seat()).inputs;
    render::pin_image(inputs, plan_.manifest.image());
    inputs.nodes.back().etcd.version.value = wanted->str();
    Diagnostics ignored;
    return render::render(inputs, run_.facts(), ignored).manifest.text();
  }

  std::string take_snapshot(const std::string& stamp) {
    if (old_.image() == plan_.manifest.image()) return "";
    if (!survey_.has_quorum) {
      run_.warn("no snapshot can be taken before the image changes, as the cluster does not answer");
      return "";
    }
    auto path = path::join(node::backups_dir, "snapshot-" + stamp + ".db");
    run_.files.make_folder(node::backups_dir, 0700);
    download_snapshot(run_, client_, run_.files.real(path));
    run_.say("saved a snapshot as " + path);
    return path;
  }

  void change() {
    check_host();
    if (is_alone_) {
      run_.ask("Restart this member without the cluster's lock? Make sure that no other member is restarting.");
    } else if (restarts() && is_up() && survey_.voters() <= 2) {
      run_.note(fmt::format("with {} the cluster has a short outage while this member restarts",
                            survey_.voters() == 1 ? "one voter" : "two voters"));
      run_.ask("Restart it now?");
    }
    Pod pod(run_);
    require_image(run_, pod, plan_.manifest.image());
    const auto lock = lock_cluster();
    if (!is_alone_) check_others();

    const auto id = own_id();
    node::Journal journal{"apply", restarts() ? "restarting" : "moving", id};
    journal.stamp = fresh_stamp();
    journal.snapshot = take_snapshot(journal.stamp);
    journal.old_manifest = old_.text();
    journal.new_manifest = restarts() ? plan_.manifest.text() : old_.text();
    journal.fallback_manifest = fallback_manifest();
    journal.old_certificates = local_.certificates;
    journal.old_peer_urls = listed_urls_;
    if (moves()) journal.new_peer_urls = plan_.manifest.peer_urls();
    journal.endpoints = survey_.endpoints(id);
    journal.next = next_;
    if (restarts()) back_up_manifest(run_, old_, journal.stamp);
    if (restarts() && survey_.has_quorum) hand_over_leadership(run_, client_, survey_, id);
    // The lock is renewed through the other members, and at last through this one at its new address.
    auto endpoints = journal.endpoints;
    append(endpoints, plan_.manifest.local_endpoints());
    append(endpoints, old_.local_endpoints());
    if (lock) lock->use(endpoints);
    if (lock) lock->confirm();

    // In place survives a kill, but keeps the member down for 16 s: fine while other voters carry the cluster.
    const bool others_carry = is_up() && survey_.voters() > 2 && local_.installed;
    using Restart = Changeover::Restart;
    node::save_journal(run_.files, journal);
    Changeover changeover(run_, pod, client_, journal);
    try {
      write_certificates(run_, plan_.needs.directory, certificates_);
      changeover.begin(!restarts()    ? Restart::none
                       : others_carry ? Restart::in_place
                                      : Restart::quickly,
                       survey_.has_quorum && has_old_address());
      changeover.finish(survey_.has_quorum || survey_.seats.size() == 1);
    } catch (const Error& error) {
      changeover.roll_back(error);
    }
  }

  bool has_old_address() const {
    const auto listeners = old_.settings().urls("listen-peer-urls");
    return std::all_of(listeners.begin(), listeners.end(), [&](const net::Url& url) {
      const auto ip = url.ip();
      return !ip || !ip->is_routable() || run_.facts().has(*ip);
    });
  }

  Run& run_;
  Local local_;
  Manifest old_;
  Given given_;
  etcd::Client client_;
  cluster::Survey survey_;
  /// The member's peer URLs as the cluster lists them.
  net::Urls listed_urls_;
  /// Without the lock, and from the saved config.
  bool is_alone_ = false;
  render::Plan plan_;
  Certificates certificates_;
  node::State next_;
};

void resume_apply(Run& run, const node::Journal& journal) {
  const auto local = inspect_node(run);
  auto client = client_for(run, local);
  std::unique_ptr<cluster::Lock> lock;
  try {
    client.get("health");
    lock = take_lock(run, client, "the apply on " + local.require_manifest().name());
  } catch (const etcd::Failure& failure) {
    run.detail(std::string("going on without the lock: ") + failure.what());  // This member may be what quorum lacks.
  }
  Pod pod(run);
  Changeover(run, pod, client, journal).resume();
}

}  // namespace

Report apply(Run& run) {
  if (!run.options.dry_run) {
    const auto journal = run.begin_changes();
    refuse_other_work(journal, "apply");
    clear_helper(run);
    if (journal) resume_apply(run, *journal);
  }
  return Application(run).carry_out();
}

}  // namespace etcdboot::phases
