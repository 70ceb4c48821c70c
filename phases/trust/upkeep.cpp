#include "phases/trust/upkeep.hpp"

#include "lib/pki/authorities.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/steps/report.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/trust/check_renewals.hpp"
#include "phases/trust/plan_rotation.hpp"

namespace etcdboot::phases {
namespace {

class TrustKeeper {
 public:
  TrustKeeper(Executor& executor, const TrustRound& round)
      : executor_(executor),
        world_(executor.world),
        client_(round.client),
        survey_(round.survey),
        node_(round.node),
        shared_(round.shared),
        own_id_(node_.identity.member_id),
        renewals_(etcd::retrying(client_, 3s, [&] { return cluster::read_renewals(client_, survey_.cluster_id); })) {}

  Findings run() {
    const auto before = node_.certificates;
    take_up_trust(executor_, node_, shared_.trust, renewals_[own_id_].answers);
    // Under an alarm etcd takes no write.
    if (!survey_.alarms.empty()) return {};
    move_on();
    if (!executor_.is_dry_run() || !executor_.outcome().changed) ask(node_.certificates != before);
    for (const auto& [id, request] : renewals_) {
      if (id != own_id_) answer(id, request);
    }
    return findings_;
  }

 private:
  void move_on() {
    const auto next = stage_that_follows(shared_.trust);
    if (!next || shared_.trust_verdict != cluster::TrustVerdict::Kind::sound) return;
    if (key_for(shared_.trust.next_signer(), node_.certificates, node_.spares).empty() ||
        !check_members_ready({node_, survey_, with_own_report(world_, node_, survey_, shared_)}).empty())
      return;

    auto access = access_cluster(world_, node_);
    const auto published = publish_trust(executor_, access.client, "the CA's rotation", [&]() -> TrustPlan {
      auto basis = observe_basis(executor_, access);
      if (basis.shared.trust.order != shared_.trust.order || !check_members_ready(basis).empty()) return {basis};
      if (const auto closed = try_next_stage(world_, basis, *next); !closed.empty()) {
        append(findings_, closed);
        return {basis};
      }
      return plan_trust(basis, *next, {{}, {std::string("move the rotation on to the stage ") + next->stage_name()}});
    });
    if (!published) return;
    shared_.trust = published->next;
    node_ = observe_node(world_, "", OnDamage::pass_over);
    world_.events.step(next->is_on_new_ca() ? "every member trusts the new CA, so it issues from now on"
                                            : "every member is back on the old CA, so the new one is dropped");
  }

  void ask(bool has_taken_some) {
    const auto& stored = renewals_[own_id_];
    auto needed = renewal_needed(node_, shared_.trust);
    if (!needed) {
      if (stored.stored.revision != 0 && !is_still_wanted(stored, node_.certificates) && !executor_.is_dry_run())
        cluster::erase_renewal(client_, own_id_);
      return;
    }

    const auto what = text::join(pki::names_of(needed->wanted), ", ");
    if (!shared_.trust.is_rotating() &&
        holders_of_key(needed->issuer, survey_, with_own_report(world_, node_, survey_, shared_)).empty()) {
      world_.events.warn("these certificates are due, and no member reports their CA's key: " + what +
                         "; see `etcdboot certs renew --help`");
    }
    const bool is_asked = needed->asks_the_same(stored);
    if (is_asked && stored.is_open()) return;
    if (is_asked && !has_taken_some) findings_.push_back(describe_failed_renewal(stored));
    needed->stored = stored.stored;
    executor_.act("ask a node with the CA key for " + what, [&] {
      if (cluster::ask_for_renewal(client_, survey_.cluster_id, own_id_, *needed, node_.certificates))
        world_.events.step("asked a node with the CA key for " + what);
    });
  }

  void answer(etcd::Id id, const cluster::Renewal& request) {
    const auto& authority = node_.certificates[pki::Role::ca];
    if (authority.key.empty()) return;
    const auto* health = survey_.find(id);
    // The member may have joined since the survey.
    if (!request.is_proven || (health == nullptr && client_.members().find(id) == nullptr)) {
      const auto what = "a request for certificates in the name of " + etcd::to_string(id) +
                        (request.is_proven ? ", which is no member" : ", which their keys have not signed");
      return executor_.act("drop " + what, [&] {
        cluster::erase_renewal(client_, id);
        world_.events.warn("dropped " + what);
      });
    }
    if (health == nullptr || !request.is_open() || request.issuer != pki::pin_of_signer(authority)) return;
    const auto shown = observe_shown(world_, *health, credentials_for(world_, node_.certificates, node_.member));
    const auto name = health->member.label();
    if (shown.empty()) return world_.events.detail(name + " asks for certificates, and does not answer a handshake");

    node_.now = world_.clock.now();
    const auto reply = answered(request, shown, node_, shared_.trust);
    executor_.act((reply.answers.empty() ? "refuse certificates to " : "sign certificates for ") + name, [&] {
      cluster::IssuedList issued;
      for (const auto& [role, pem] : reply.answers)
        issued.push_back(cluster::Issued::of(name, "member", pki::info(role).name, pem));
      if (!issued.empty()) keep_on_record(world_, node_, &client_, issued);
      if (!cluster::answer_renewal(client_, id, reply)) return;
      issued.empty() ? world_.events.warn("refused certificates to " + name + ": " + reply.refusal)
                     : world_.events.step("signed certificates for " + name);
    });
  }

  Executor& executor_;
  const World& world_;
  etcd::Client& client_;
  const cluster::Survey& survey_;
  NodeView& node_;
  SharedView& shared_;
  etcd::Id own_id_;
  cluster::Renewals renewals_;
  Findings findings_;
};

// Most clusters have neither a record nor a request, and this spares them a survey.
bool has_trust_work(const World& world, const NodeView& node) {
  try {
    auto client = own_client(world, node.require_member());
    return !client.last_known_value(cluster::trust_key).value.empty() ||
           cluster::own_trust(node.certificates).order != 0 ||
           !cluster::read_renewals(client, node.identity.cluster_id).empty() || renewal_needed(node, {});
  } catch (const etcd::Failure& failure) {
    world.events.detail(std::string("the record of trust is left to `etcdboot maintain`: ") + failure.what());
    return false;
  }
}

Findings repair_stored_trust(Executor& executor, etcd::Client& client, TrustBasis& basis) {
  auto& shared = basis.shared;
  auto findings = check_stored_trust(shared);
  if (findings.empty()) return {};
  const auto newer = check_no_newer_trust(basis.survey, shared);
  if (!newer.empty()) return shared.trust_verdict == cluster::TrustVerdict::Kind::offered ? findings : newer;
  executor.act("", [&] { put_trust_back(client, shared.stored_trust, shared.trust); });
  shared.trust_verdict = cluster::TrustVerdict::Kind::sound;
  executor.world.events.warn(findings.front().message +
                             (shared.trust.order == 0 ? "; it is erased" : "; this node's copy is now in its place"));
  return {};
}

void do_trust_work(Executor& executor, const NodeView& node) {
  const auto& world = executor.world;
  auto access = access_cluster(world, node);
  auto basis = observe_basis(executor, access);
  if (basis.survey.find(node.identity.member_id) == nullptr) return;
  auto findings = repair_stored_trust(executor, access.client, basis);
  append(findings, keep_trust(executor, {access.client, basis.survey, basis.node, basis.shared}));
  report_quietly(executor);
  for (const auto& each : findings) world.events.warn(each.message + "; " + each.fix);
  if (!findings.empty() || !basis.shared.trust.is_rotating()) return;
  const auto shared = observe_shared_trust(access.client, basis.survey.cluster_id, basis.node.certificates);
  world.events.note("next in the CA's rotation: " + next_in_rotation(basis.survey, shared));
}

}  // namespace

Findings keep_trust(Executor& executor, const TrustRound& round) { return TrustKeeper(executor, round).run(); }

bool keep_trust_by_hand(Executor& executor) {
  const auto& world = executor.world;
  if (executor.is_dry_run() || world.files.is_rooted() || !world.system.is_root()) return false;
  const auto changes_before = executor.changes();
  try {
    const auto node = observe_node(world);
    if (node.member && !node.journal && has_trust_work(world, node)) do_trust_work(executor, node);
  } catch (const Error& error) {
    world.cancellation.check();
    world.events.warn(std::string("the rest of the work on certificates is left to the next run: ") + error.what());
  }
  return executor.changes() != changes_before;
}

Findings try_next_stage(const World& world, const TrustBasis& basis, const cluster::Trust& next) {
  const auto& node = basis.node;
  const auto then = with_trust(node.certificates, next, node.spares, {}, renewal_needs(node), world.clock.now());
  return check_handshakes(observe_trust(world, node, basis.survey, credentials_for(world, then, node.member)));
}

}  // namespace etcdboot::phases
