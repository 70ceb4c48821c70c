#include "phases/certs/revoke.hpp"

#include "lib/doc/yaml.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/trust/plan_revocation.hpp"
#include "phases/trust/record.hpp"
#include "phases/views/issued.hpp"
#include "phases/views/trust.hpp"

namespace etcdboot::phases {
namespace {

// A folder does not count as a file: `certs issue` may have made a folder with the client's name.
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
  /// `leaving` is a member that is being removed, and `own` are its certificates, which may not be on record yet.
  Revoker(Executor& executor, std::vector<Revocable> named, etcd::Id leaving = 0, cluster::IssuedList own = {})
      : executor_(executor),
        world_(executor.world),
        named_(std::move(named)),
        leaving_(leaving),
        own_(std::move(own)) {}

  TrustPlan plan(TrustBasis basis) {
    auto issued = issued_in(executor_, basis);
    append(issued, own_);
    chosen_ = choose_revocation(named_, issued, basis);
    auto findings = check_no_member_is_cut_off(chosen_, issued, basis, shown_by_members(world_, basis), leaving_);
    auto plan = plan_revocation(std::move(basis), chosen_, std::move(findings));
    // `member remove --revoke` has said it already.
    if (leaving_ != 0) plan.question.clear();
    return plan;
  }

  RevokeReport run() {
    const auto make_plan = [&] { return plan(observe_basis(executor_)); };
    // The question comes before the lock, which must not wait for a person.
    const auto draft = make_plan();
    executor_.approve(draft);
    if (draft.next.order == 0) {
      world_.events.step("that is revoked already");
    } else {
      publish_trust(executor_, "a revocation", make_plan, [&](const TrustPlan& plan) { note_revoked(plan); });
    }
    return {chosen_.serials, chosen_.certificates};
  }

 private:
  void note_revoked(const TrustPlan& plan) {
    keep_on_record(executor_, plan.basis.node, &executor_.observer.client(), chosen_.certificates);
    for (const auto& each : chosen_.certificates) {
      if (contains(chosen_.added, each.certificate.serial)) world_.events.step("revoked " + describe_issued(each));
    }
    world_.events.note(std::string("a member refuses these, and ends their connections, once it has restarted: ") +
                       how_trust_travels);
  }

  Executor& executor_;
  const World& world_;
  std::vector<Revocable> named_;
  etcd::Id leaving_;
  cluster::IssuedList own_;
  Revocation chosen_;
};

// The certificates that the member shows, and those on record that it reports, whatever name they were issued under.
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
  Executor executor(world, request.controls, {"certs revoke", Intent::Reach::cluster, OnUnfinished::try_then_continue},
                    request.target);
  executor.require_live();
  return Revoker(executor, std::move(named)).run();
}

cluster::IssuedList prepare_revocation(Executor& executor, const etcd::Member& member) {
  auto& client = executor.observer.client();
  const auto basis = observe_basis(executor);
  const auto* health = basis.survey.find(member.id);
  auto own = health != nullptr && !member.name.empty() ? certificates_of(executor.world, client, basis, *health)
                                                       : cluster::IssuedList();
  executor.require(check_can_revoke_member(member, own, basis));
  const auto plan = Revoker(executor, {{member.label()}}, member.id, own).plan(basis);
  executor.check([&] { return plan.findings; });
  return own;
}

RevokeReport revoke_former_member(Executor& executor, const etcd::Member& member, cluster::IssuedList own) {
  return Revoker(executor, {{member.name}}, member.id, std::move(own)).run();
}

}  // namespace etcdboot::phases
