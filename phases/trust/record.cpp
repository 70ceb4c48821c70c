#include "phases/trust/record.hpp"

#include "lib/pki/authorities.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/clock.hpp"
#include "phases/steps/report.hpp"
#include "phases/views/issued.hpp"

namespace etcdboot::phases {
namespace {

Error lost_race(const char* what) {
  return {Exit::failed, ProblemId::conflict,
          std::string(what) + " has just been written by another command, so it stays", "run the command again"};
}

}  // namespace

TrustBasis observe_basis(Checker& checker) {
  const auto& world = checker.world;
  auto& client = checker.observer.client();
  auto survey = checker.observer.survey(checker.timeout());
  checker.require(check_quorum(survey));
  TrustBasis basis{checker.observer.node(), std::move(survey)};
  as_refusal(world, [&] {
    etcd::retrying(client, 3s, [&] {
      basis.shared = with_own_report(world, basis.node, basis.survey,
                                     observe_shared_trust(client, basis.survey.cluster_id, basis.node.certificates));
      basis.stored_config = client.get(cluster::config_key);
    });
  });
  return basis;
}

cluster::IssuedList issued_in(Checker& checker, const TrustBasis& basis) {
  const auto& world = checker.world;
  return as_refusal(world,
                    [&] { return observe_issued(world, basis.node, checker.observer.client(), basis.shared.trust); });
}

void take_up_trust(Executor& executor, NodeView& node, const cluster::Trust& trust, const cluster::Leaves& answers) {
  if (trust.order == 0 && answers.empty()) return;
  const auto& world = executor.world;
  const auto next = certificates_under(trust, node, world.clock.now(), answers);
  if (next == node.certificates) return;
  if (dates_certificates(node, next)) executor.check([&] { return check_own_clock(executor, node); });
  const auto look = [&] { return executor.observer.node(OnDamage::pass_over, node.certificates_dir); };
  Strings names{"bring the certificates in " + node.certificates_dir + " up to date"};
  append(names, side_effects_of_writing(node, next));
  executor.run(names, [&] {
    executor.claim_node();
    // Another command may have changed the node until now.
    const auto seen = std::exchange(node, look());
    if (node.certificates != seen.certificates || node.journal) throw node_is_busy();
    write_certificates(world, node.certificates_dir, {next});
  });
  executor.expect(with_certificates(node, next));
  node = look();
}

std::optional<TrustPlan> publish_trust(Executor& executor, const std::string& work,
                                       const std::function<TrustPlan()>& make_plan,
                                       const std::function<void(const TrustPlan&)>& once_published) {
  const auto& world = executor.world;
  auto& client = executor.observer.client();
  auto locked = executor.plan_under_lock(client, work, Executor::UnderAlarm::refuse, make_plan);
  const auto& plan = locked.plan;
  if (plan.next.order == 0) return std::nullopt;
  auto node = plan.basis.node;
  const auto take_up = [&] {
    if (node.member && !node.journal) take_up_trust(executor, node, plan.next);
  };
  executor.run(plan, [&](OnlyStep /*step*/) {
    const HoldCancellation hold(world.cancellation);
    if (!plan.new_key.empty()) node::save_spare_key(world.files, pki::pin_of(plan.next.to), plan.new_key);
    // Nothing else would tell this node that it has offered the new CA itself.
    if (!plan.new_key.empty() && plan.next.is_by_pin) take_up();
    locked.confirm();
    if (plan.signed_again && !client.put_if(cluster::config_key, plan.basis.stored_config.revision,
                                            cluster::sign_upload(*plan.signed_again, signing_pair(world, node))))
      throw lost_race("the stored config");
    if (plan.signed_again) world.events.step("signed the stored config again");
    if (!client.put_if(cluster::trust_key, plan.basis.shared.stored_trust.revision, plan.next.text))
      throw lost_race("the record of trust");
    take_up();
    if (node.member) report_quietly(executor);
    if (once_published) once_published(plan);
  });
  return std::move(locked.plan);
}

void put_trust_back(etcd::Client& client, const etcd::KeyValue& stored, const cluster::Trust& trust) {
  if (trust.order == 0) return client.erase(cluster::trust_key);
  if (!client.put_if(cluster::trust_key, stored.revision, trust.text)) throw lost_race("the record of trust");
}

void keep_on_record(const Checker& checker, const NodeView& node, etcd::Client* client,
                    const cluster::IssuedList& issued) {
  const auto& world = checker.world;
  const bool keeps_them = node.member && checker.can_read_node();
  if (keeps_them) node::save_issued(world.files, issued);
  std::string fault = client == nullptr ? "the cluster does not answer" : "this run changes only files";
  try {
    if (client != nullptr && checker.is_live())
      return etcd::retrying(*client, 3s, [&] { cluster::record_issued(*client, issued); });
  } catch (const etcd::Failure& failure) {
    fault = failure.brief();
  }
  world.events.warn("this is not on record in etcd" +
                    std::string(keeps_them ? " until `etcdboot maintain` runs here" : "") + ": " + fault);
}

}  // namespace etcdboot::phases
