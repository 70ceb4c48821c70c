#pragma once

#include "phases/engine/executor.hpp"
#include "phases/trust/plan_record.hpp"
#include "phases/views/cluster.hpp"

/// The steps that change the record of trust, in etcd and on this node. Each is one write, or is safe to repeat from
/// the node's copy of the record, so none needs a journal.
namespace etcdboot::phases {

/// Reads this node and the cluster anew. Throws a preflight Error unless a quorum answers.
TrustBasis observe_basis(Checker& checker);
/// The certificates on record. A failure to read them is a refusal.
cluster::IssuedList issued_in(Checker& checker, const TrustBasis& basis);
/// Brings the node's files to what the record asks, and `node` with them. It restarts nothing.
void take_up_trust(Executor& executor, NodeView& node, const cluster::Trust& trust,
                   const cluster::Leaves& answers = {});
/// Takes the cluster's lock for `work`, and has `make_plan` plan under it. The plan's one step stores its record, takes
/// the record up on this node, and calls `once_published`. Returns the plan, or nothing if it has no record.
std::optional<TrustPlan> publish_trust(Executor& executor, const std::string& work,
                                       const std::function<TrustPlan()>& make_plan,
                                       const std::function<void(const TrustPlan&)>& once_published = {});
/// Puts `trust` in the place of a stored record that does not count; if it is none, erases that one.
void put_trust_back(etcd::Client& client, const etcd::KeyValue& stored, const cluster::Trust& trust);

/// Puts certificates that this host has issued on record: on the node if it is one, and in etcd if `client` is given.
/// It only warns if etcd does not take them, as `maintain` makes up for that.
void keep_on_record(const Checker& checker, const NodeView& node, etcd::Client* client,
                    const cluster::IssuedList& issued);

}  // namespace etcdboot::phases
