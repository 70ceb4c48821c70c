#include "phases/certs/revoke.hpp"

#include "lib/doc/yaml.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/trust/plan_revocation.hpp"
#include "phases/trust/record.hpp"
#include "phases/views/issued.hpp"
#include "phases/views/trust.hpp"

namespace etcdboot::phases {
namespace {

// A folder is no file: `certs issue` may have made one of the client's name.
Revocable read_revocable(const World& world, const std::string& typed) {
  const auto files = world.files.unrooted();
  const auto path = world.files.input_path(typed);
  const bool is_file = typed == "-" || (!typed.empty() && files.exists(path) && !files.is_folder(path));
  if (!is_file) return {typed};
  return revocable_in(world.files.read_input(typed, doc::max_file_size), typed);
}

ShownCertificates shown_by_members(const World& world, const TrustBasis& basis) {
  const auto credentials = credentials_for(world, basis.node.certificates, basis.node.member);
  ShownCertificates shown;
  std::vector<Clock::Task> tasks;
  for (const auto& health : basis.survey.members)
    tasks.emplace_back([&, own = &shown[health.member.id]] { *own = observe_shown(world, health, credentials); });
  world.clock.run_together(tasks);
  return shown;
}

class Revoker {
 public:
  /// `leaving` is a member that is being removed.
  Revoker(Executor& executor, ClusterAccess& access, const ClusterTarget& target, std::vector<Revocable> named,
          etcd::Id leaving = 0)
      : executor_(executor),
        world_(executor.world),
        access_(access),
        target_(target),
        named_(std::move(named)),
        leaving_(leaving) {}

  TrustPlan plan() { return plan(observe_basis(executor_, access_, target_.cert_dir), {}); }

  TrustPlan plan(TrustBasis basis, const cluster::IssuedList& more) {
    auto issued =
        as_refusal(world_, [&] { return observe_issued(world_, basis.node, access_.client, basis.shared.trust); });
    append(issued, more);
    chosen_ = choose_revocation(named_, issued, basis);
    auto findings = check_no_member_is_cut_off(chosen_, issued, basis, shown_by_members(world_, basis), leaving_);
    auto plan = plan_revocation(std::move(basis), chosen_, std::move(findings));
    // `member remove` asks nothing.
    if (leaving_ != 0) plan.decision.question.clear();
    return plan;
  }

  RevokeReport run() {
    // The question comes before the lock, which must not wait for a person.
    const auto draft = plan();
    if (executor_.approve(draft.decision) && draft.next.order != 0) publish();
    if (draft.next.order == 0) world_.events.step("that is revoked already");
    return {executor_.outcome(), chosen_.serials, chosen_.certificates};
  }

 private:
  void publish() {
    const auto published = publish_trust(executor_, access_.client, "a revocation", [&] { return plan(); });
    if (!published) return;
    keep_on_record(world_, published->basis.node, &access_.client, chosen_.certificates);
    for (const auto& each : chosen_.certificates) {
      if (contains(chosen_.added, each.certificate.serial)) world_.events.step("revoked " + describe_issued(each));
    }
    world_.events.note(std::string("a member refuses these, and ends their connections, once it has restarted: ") +
                       how_trust_travels);
  }

  Executor& executor_;
  const World& world_;
  ClusterAccess& access_;
  const ClusterTarget& target_;
  std::vector<Revocable> named_;
  etcd::Id leaving_;
  Revocation chosen_;
};

// Those that it shows, and those on record that it reports, whatever name they were issued under.
cluster::IssuedList certificates_of(const World& world, etcd::Client& client, const TrustBasis& basis,
                                    const cluster::MemberHealth& health) {
  const auto& name = health.member.name;
  const auto* report = basis.shared.report_of(health.member.id);
  auto own = observe_issued(world, basis.node, client, basis.shared.trust);
  std::erase_if(own, [&](const cluster::Issued& each) {
    return each.name != name && (report == nullptr || !contains(report->trust.serials, each.certificate.serial));
  });
  for (auto& each : own) each.name = name;
  const auto& authority = basis.node.certificates[pki::Role::ca].certificate;
  for (const auto& pem :
       observe_shown(world, health, credentials_for(world, basis.node.certificates, basis.node.member))) {
    const auto is_known = [&](const cluster::Issued& each) { return each.certificate.pem == pem; };
    if (pki::is_signed_by(pem, authority) && first_where(own, is_known) == nullptr)
      own.push_back(cluster::Issued::of(name, "member", "", pem));
  }
  return own;
}

}  // namespace

RevokeReport revoke_certificates(const World& world, const RevokeRequest& request) {
  std::vector<Revocable> named;
  for (const auto& typed : request.named) named.push_back(read_revocable(world, typed));
  Executor executor(world, request.controls, {"certs revoke", Intent::Reach::cluster, OnUnfinished::try_then_continue});
  auto access = access_cluster(world, observe_node(world, request.target.cert_dir), request.target.endpoints);
  executor.require_live();
  return Revoker(executor, access, request.target, std::move(named)).run();
}

void prepare_revocation(Executor& executor, ClusterAccess& access, const ClusterTarget& target,
                        const etcd::Member& member) {
  const auto& world = executor.world;
  const auto basis = observe_basis(executor, access, target.cert_dir);
  const auto* health = basis.survey.find(member.id);
  const auto name = member.label();
  const auto own = health != nullptr && !member.name.empty() ? certificates_of(world, access.client, basis, *health)
                                                             : cluster::IssuedList();
  executor.require(check_can_revoke_member(member, own, basis));
  Revoker revoker(executor, access, target, {{name}}, member.id);
  const auto plan = revoker.plan(basis, own);
  executor.check([&] { return plan.decision.findings; });
  if (!executor.is_dry_run()) keep_on_record(world, basis.node, &access.client, own);
}

RevokeReport revoke_former_member(Executor& executor, ClusterAccess& access, const ClusterTarget& target,
                                  const etcd::Member& member) {
  if (!executor.is_dry_run() || member.id == 0)
    return Revoker(executor, access, target, {{member.name}}, member.id).run();
  executor.act("revoke the certificates of " + member.name, {});
  return {executor.outcome()};
}

}  // namespace etcdboot::phases
