#pragma once

#include "phases/engine/executor.hpp"
#include "phases/join/join.hpp"
#include "phases/join/plan.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

/// From the join method to this node's member and certificates. Nothing here writes.
class JoinPlanner {
 public:
  JoinPlanner(Executor& executor, const JoinRequest& request, UserConfig user, JoinMethod method);

  /// Follows the join method to etcd, at its first call.
  ClusterAccess& access();
  /// Reads the members and the stored config, and renders. A second reading shows no notices.
  JoinPlan plan();
  JoinPlan plan_offline();
  /// Made in memory; a second call keeps the keys.
  const Certificates& certificates(const JoinPlan& plan);
  bool has_offered_ca() const { return !found_.offered[pki::Role::ca].certificate.empty(); }

  /// Both check what stays as it is while this node waits for the lock, and what another node's work can change.
  void check_host(const JoinPlan& plan);
  JoinPlan decided(JoinPlan plan);

 private:
  render::Inputs inputs(const node::State& state) const;
  std::string certificates_dir() const;
  pki::Bundle certificates_in(const std::string& directory) const;
  net::Urls endpoints_by_srv(const pki::Bundle& have) const;
  void find_etcd(etcd::Client& client);
  std::optional<net::Ip> source_towards(const cluster::Survey& survey) const;
  void read_trust(JoinPlan& plan);
  node::State starting_state(const cluster::Survey& survey, const cluster::Trust& trust);

  Executor& executor_;
  const World& world_;
  const JoinRequest& request_;
  UserConfig user_;
  JoinMethod method_;
  JoinAccess found_;
  std::optional<ClusterAccess> access_;
  std::optional<Certificates> certificates_;
  bool has_planned_ = false;
};

}  // namespace etcdboot::phases
