// The part of join that changes the cluster. Until the promote is sent it can be undone; after that it only goes on.
#include <fmt/core.h>

#include "lib/cluster/membership.hpp"
#include "lib/etcd/peer.hpp"
#include "lib/pki/store.hpp"
#include "phases/common/aside.hpp"
#include "phases/common/layer.hpp"
#include "phases/common/pod.hpp"
#include "phases/join/joining.hpp"

namespace etcdboot::phases {
namespace {

using etcd::Cause;
using manifest::Manifest;

class Admission {
 public:
  Admission(Run& run, etcd::Client& client, node::Journal journal, const pki::Bundle& certificates)
      : run_(run),
        client_(client),
        journal_(std::move(journal)),
        manifest_(Manifest::parse(journal_.new_manifest, node::state_dir)),
        peer_tls_(peer_tls(run, certificates, manifest_)),
        own_(manifest_.local_endpoints(), client.tls()) {}

  /// Adds the learner unless it is there, starts it and promotes it.
  Report complete(Pod& pod, cluster::Lock& lock) {
    try {
      add_learner();
      if (!is_voter()) start(pod);
      promote(pod, lock);
    } catch (const Error& error) {
      if (journal_.stage == "promoting") {
        throw error.followed_by("this member may be a voter already, so it stays as it is",
                                "run the same command again to finish the join; do not stop etcd");
      }
      run_.say("the join failed; undoing it");
      try {
        undo(pod);
      } catch (const Error& second) {
        throw error.followed_by(std::string("undoing the join is not finished: ") + second.what(),
                                "run the same command again; it finishes that first");
      }
      throw error.followed_by(
          "the join is undone: the learner and the manifest are removed, and the cluster is as it was");
    }
    return finish();
  }

  /// Removes the learner and the manifest, and sets the data aside.
  void undo(Pod& pod) {
    const HoldSignals hold;
    try {
      enter("undoing");
    } catch (const Error& error) {
      run_.warn(error.what());  // The disk may be full, which must not keep the learner in the cluster.
    }
    std::optional<Error> unfinished;
    try {
      const auto list = etcd::retrying(patience(), [&] { return client_.members(); });
      if (const auto* member = find_own(list); member != nullptr && !member->is_learner) {
        enter("promoting");
      } else if (member != nullptr) {
        cluster::remove_member(client_, member->id, patience());
      }
    } catch (const Error& error) {
      unfinished = error;  // A learner has no vote, so it can be stopped all the same.
      if (calls_itself_a_voter()) enter("promoting");
    }
    if (journal_.stage == "promoting") throw Error("someone else has promoted this member, so it keeps running");
    pod.stop(manifest_);
    set_data_aside(run_, manifest_, journal_.stamp);
    pod.under_kubelet().await_cleanup();  // The retry may follow at once.
    if (unfinished) throw Error(*unfinished);
    node::clear_journal(run_.files);
  }

  bool is_listed() {
    return find_own(etcd::retrying(patience(), [&] { return client_.members(); })) != nullptr;
  }

 private:
  Duration patience() const { return std::clamp<Duration>(run_.timeout, 10s, 30s); }

  void enter(const char* stage) { node::enter_stage(run_.files, journal_, stage); }

  const etcd::Member* find_own(const etcd::MemberList& list) const {
    if (journal_.member_id != 0) return list.find(journal_.member_id);
    return first_where(list.members, [&](const etcd::Member& member) {
      return member.is_learner && net::same_urls(member.peer_urls, journal_.new_peer_urls);
    });
  }

  bool calls_itself_a_voter() {
    try {
      const auto status = own_.status();
      return status.member_id == journal_.member_id && !status.is_learner;
    } catch (const etcd::Failure&) {
      return false;
    }
  }

  bool is_voter() {
    const auto list = etcd::retrying(run_.timeout, [&] { return client_.members(); });
    const auto* member = find_own(list);
    if (member == nullptr)
      throw Error("this node's learner has been removed from the cluster", "run the command again");
    return !member->is_learner;
  }

  void add_learner() {
    if (journal_.member_id != 0) return;
    enter("adding");
    run_.await([&]() -> std::optional<Pending> {
      try {
        // An add whose reply was lost shows in the list.
        const auto list = client_.members();
        const auto* added = find_own(list);
        journal_.member_id = added != nullptr ? added->id : client_.add_learner(journal_.new_peer_urls);
        return std::nullopt;
      } catch (const etcd::Failure& failure) {
        // kubeadm takes no lock, so its learner can still come between.
        if (failure.cause() == Cause::too_many_learners) {
          return Pending{"another learner to be promoted", 1, 0, failure.what(),
                         "if its join is dead, run `etcdboot member remove` on a member"};
        }
        if (!failure.is_passing() && failure.cause() != Cause::unhealthy && failure.cause() != Cause::already_exists)
          throw;
        return Pending{"the cluster to take a member; it refuses for 5 s after one connects", 0, 0, failure.what(),
                       "see `etcdboot status` on a member"};
      }
    });
    enter("starting");
    run_.say("added the learner " + etcd::to_string(journal_.member_id));
  }

  void start(Pod& pod) {
    node::Data(run_.files, manifest_).prepare();
    const bool has_crashed =
        pod.under_kubelet().is_installed() && !pod.under_kubelet().is_running() && journal_.stage != "promoting";
    if (has_crashed) pod.restart(manifest_, manifest_);
    if (!has_crashed) pod.start(manifest_);
    run_.say(std::string("wrote ") + manifest::file);
  }

  // etcd would promote a learner that is dead, or that no voter can reach. So all of this must hold just before.
  std::optional<Pending> readiness(Pod& pod, const etcd::MemberList& list) {
    const auto target = client_.status().committed_index;
    etcd::Status status;
    if (auto pending = pod.starting(own_, status)) return pending;
    if (status.member_id != journal_.member_id || status.cluster_id != list.cluster_id) {
      throw Error(fmt::format("the etcd on this host is member {} of cluster {}, and not the learner {}",
                              etcd::to_string(status.member_id), etcd::to_string(status.cluster_id),
                              etcd::to_string(journal_.member_id)),
                  "stop that etcd, or give this member other ports and another dataDir");
    }
    const auto goal = std::exchange(catch_up_goal_, target).value_or(target);
    if (status.applied_index < goal) {
      return Pending{"the learner to catch up", 3, status.applied_index,
                     fmt::format("it has applied {} of {} entries", status.applied_index, goal)};
    }
    return awaited_inbound(run_, manifest_, list, peer_tls_);
  }

  std::optional<Pending> try_promote(Pod& pod, cluster::Lock& lock) {
    const auto list = client_.members();
    const auto* member = list.find(journal_.member_id);
    if (member == nullptr)
      throw Error("this node's learner has been removed from the cluster", "run the command again");
    if (!member->is_learner) {
      if (journal_.stage != "promoting") enter("promoting");
      return std::nullopt;
    }
    if (auto pending = readiness(pod, list)) return pending;
    lock.confirm();
    check_interrupt();
    const bool was_in_doubt = journal_.stage == "promoting";
    enter("promoting");
    try {
      const HoldSignals hold;
      client_.promote(journal_.member_id);
      return std::nullopt;
    } catch (const etcd::Failure& failure) {
      if (failure.cause() == Cause::already_voter) return std::nullopt;
      const bool is_refusal = failure.cause() == Cause::not_in_sync || failure.cause() == Cause::unhealthy ||
                              failure.cause() == Cause::breaks_quorum;
      if (!is_refusal) throw;
      if (!was_in_doubt) enter("starting");
      return Pending{"etcd to promote the learner", 5, 0, failure.what()};
    }
  }

  void promote(Pod& pod, cluster::Lock& lock) {
    run_.await([&]() -> std::optional<Pending> {
      try {
        return try_promote(pod, lock);
      } catch (const etcd::Failure& failure) {
        if (!failure.is_passing()) throw;
        return Pending{"the cluster to answer", 6, 0, failure.what(), "see `etcdboot status` on a member"};
      }
    });
    const HoldSignals hold;
    if (!pod.under_kubelet().is_installed()) pod.start(manifest_);
    run_.await([&]() -> std::optional<Pending> {
      try {
        own_.get("health");
        return std::nullopt;
      } catch (const etcd::Failure& failure) {
        return Pending{"the new voter to serve", 0, 0, failure.what()};
      }
    });
  }

  Report finish() {
    const HoldSignals hold;
    auto state = journal_.next;
    state.member_id = journal_.member_id;
    state.manifest = manifest_.text();
    state.set_aside = node::load_state(run_.files).set_aside;
    node::save_state(run_.files, state);
    node::clear_journal(run_.files);
    run_.say(manifest_.name() + " is promoted to a voter");
    return joined_report(manifest_, {state.cluster_id, state.member_id}, true);
  }

  Run& run_;
  etcd::Client& client_;
  node::Journal journal_;
  Manifest manifest_;
  net::Tls peer_tls_;
  etcd::Client own_;
  /// The cluster's index at the last look. Under steady writes a learner is never level with the present one.
  std::optional<std::uint64_t> catch_up_goal_;
};

void clear_for_replacement(Joining& joining, Pod& pod, cluster::Lock& lock) {
  auto& run = joining.run;
  if (const auto* dead = joining.survey.find(joining.replaced)) {
    lock.confirm();
    cluster::remove_member(reach_cluster(joining), joining.replaced, run.timeout);
    run.say("removed the dead member " + dead->member.label() + "; this is not undone");
  }
  const auto stamp = fresh_stamp();
  if (const auto installed = read_installed(run)) {
    back_up_manifest(run, *installed, stamp);
    pod.stop(*installed);
    set_data_aside(run, *installed, stamp);
    pod.under_kubelet().await_cleanup();
  }
  set_data_aside(run, joining.plan.manifest, stamp);
}

}  // namespace

Report joined_report(const Manifest& manifest, etcd::Identity identity, bool has_changed) {
  return {doc::Value::map({{"name", manifest.name()},
                           {"id", etcd::to_string(identity.member_id)},
                           {"clusterId", etcd::to_string(identity.cluster_id)},
                           {"peerURLs", net::to_strings(manifest.peer_urls())},
                           {"clientURLs", net::to_strings(manifest.client_urls())},
                           {"changed", has_changed}})};
}

void add_member(Joining& joining) {
  auto& run = joining.run;
  auto& client = reach_cluster(joining);
  Pod pod(run);
  pod.fetch_image(joining.plan.image.reference);
  const auto lock = as_preflight([&] { return take_lock(run, client, "the join of " + joining.plan.manifest.name()); });
  as_preflight([&] {
    plan_joiner(joining);
    joining.certificates.reset();
    Checks checks(run);
    check_cluster(joining, checks);
    checks.raise();
  });
  const auto& certificates = joiner_certificates(joining);
  write_certificates(run, joining.plan.needs.directory, certificates);
  if (run.options.replace) clear_for_replacement(joining, pod, *lock);

  node::Journal journal{"join", "adding"};
  journal.new_manifest = joining.plan.manifest.text();
  journal.new_peer_urls = joining.plan.manifest.peer_urls();
  journal.endpoints = joining.survey.endpoints();
  journal.inputs = joining.inputs;
  journal.stamp = fresh_stamp();
  journal.next = joining.state;
  note_membership(journal.next, joining.survey, joining.replaced != 0 ? joining.replaced : joining.waiting_learner);
  remember(journal.next, joining.given);
  if (journal.next.layer) journal.next.layer->allow_unknown_flags = run.ignores("UnknownFlag");
  joining.report = Admission(run, client, journal, certificates.bundle).complete(pod, *lock);
}

bool resume_join(Joining& joining, node::Journal journal) {
  auto& run = joining.run;
  const auto manifest = Manifest::parse(journal.new_manifest, node::state_dir);
  const auto certificates = pki::load(run.files, manifest.certificates_dir());
  etcd::Client client(journal.endpoints, client_tls(run, certificates, manifest));
  const bool is_same = journal.inputs == joining.inputs;
  const bool goes_on = journal.stage == "promoting" || (journal.stage != "undoing" && is_same);
  Admission admission(run, client, std::move(journal), certificates);
  Pod pod(run);
  if (!goes_on || !admission.is_listed()) {
    run.say("undoing the join that was cut short");
    admission.undo(pod);
    return false;
  }
  run.say("going on with the join that was cut short");
  if (!is_same) run.warn("it goes on with its own config; run `etcdboot apply` afterwards to change that");
  pod.fetch_image(manifest.image());
  const auto lock = take_lock(run, client, "the join of " + manifest.name());
  joining.report = admission.complete(pod, *lock);
  return true;
}

}  // namespace etcdboot::phases
