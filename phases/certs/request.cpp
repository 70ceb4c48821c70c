#include "phases/certs/request.hpp"

#include "phases/trust/check_renewals.hpp"
#include "phases/trust/record.hpp"

namespace etcdboot::phases {
namespace {

cluster::Renewal await_answer(Executor& executor, etcd::Client& client, const NodeView& node, cluster::Renewal wanted,
                              const std::string& signer) {
  const auto& id = node.identity;
  cluster::Renewal stored;
  executor.await([&]() -> std::optional<Pending> {
    stored = etcd::retrying(client, 3s, [&] { return cluster::read_renewals(client, id.cluster_id); })[id.member_id];
    if (wanted.is_same_request(stored) && !stored.is_open()) return std::nullopt;
    wanted.stored = stored.stored;
    if (!wanted.is_same_request(stored))
      cluster::ask_for_renewal(client, id.cluster_id, id.member_id, wanted, node.certificates);
    executor.world.clock.pause(250ms);
    return Pending{
        signer + " to sign, by its timer or by `etcdboot maintain`", 0, 0, "the request stays in etcd",
        "run `etcdboot maintain` on " + signer + ", and then this again; or pass --invite with a new invite"};
  });
  cluster::erase_renewal(client, id.member_id);
  return stored;
}

}  // namespace

bool renew_through_etcd(Executor& executor, const std::string& directory, const std::vector<pki::Role>& roles,
                        const std::function<void()>& afterwards) {
  const auto& world = executor.world;
  if (!executor.is_live() || !world.system.is_root()) return false;
  auto node = executor.observer.node(OnDamage::pass_over, directory);
  if (!node.member || node.certificates_dir != directory) return false;
  auto& access = executor.observer.connect(node);
  const auto survey = access.survey_briefly(executor.timeout());
  if (!survey.is_confirmed() || survey.find(node.identity.member_id) == nullptr) return false;

  const auto shared = observe_shared_trust(access.client, survey.cluster_id, node.certificates);
  const auto& trust = shared.trust;
  // During a rotation, the CA that issued the present certificates may no longer sign.
  const auto leaving = trust.roles_to_replace(node.certificates);
  const auto wanted =
      leaving.empty() ? renewal_of(node.certificates, roles) : renewal_for_stage(node.certificates, trust);
  const auto holders =
      holders_of_key(wanted.issuer, survey.only_healthy(), with_own_report(world, node, survey, shared));
  if (holders.empty() || (leaving.empty() && wanted.wanted.size() < roles.size())) return false;

  executor.run("ask " + holders.front() + ", which has the CA key, to renew the certificates", [&] {
    take_up_trust(executor, node, trust);
    if (!leaving.empty() && trust.roles_to_replace(node.certificates).empty()) return afterwards();
    const auto asked = cluster::Renewal::of(node.certificates, wanted.issuer, wanted.wanted);
    const auto reply = await_answer(executor, access.client, node, asked, holders.front());
    const auto before = node.certificates;
    take_up_trust(executor, node, trust, reply.answers);
    if (std::ranges::all_of(asked.wanted, [&](pki::Role role) { return node.certificates[role] != before[role]; }))
      return afterwards();
    const auto failure = describe_failed_renewal(reply);
    throw Error(Exit::failed, failure.id, failure.message, failure.fix);
  });
  return true;
}

}  // namespace etcdboot::phases
