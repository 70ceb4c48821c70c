#pragma once

#include "phases/engine/checker.hpp"
#include "phases/join/join.hpp"
#include "phases/join/plan.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

/// From the join method to this node's member and certificates. Nothing here writes.
class JoinObserver {
 public:
  JoinObserver(Checker& checker, const JoinRequest& request, UserConfig user, JoinMethod method);

  /// Follows the join method to etcd, at its first call.
  ClusterAccess& access();
  /// Reads the members and the stored config, and renders. A second reading shows no notices.
  JoinPlan plan();
  /// Renders from the files alone.
  JoinPlan plan_offline();
  /// Adds trial certificates for the plan's member.
  void add_certificates(JoinPlan& plan);
  /// Checks what stays as it is while this node waits for the lock.
  void check_host(JoinPlan& plan);
  /// Adds the certificates, what lies on the host, and the findings that another node's work can change.
  JoinPlan checked(JoinPlan plan);
  bool has_offered_ca() const { return !found_.offered[pki::Role::ca].certificate.empty(); }

 private:
  render::Inputs inputs(const node::State& state) const;
  std::string certificates_dir() const;
  pki::Bundle certificates_in(const std::string& directory) const;
  net::Urls endpoints_by_srv(const pki::Bundle& have) const;
  void fetch_keys();
  void find_etcd(etcd::Client& client);
  std::optional<net::Ip> source_towards(const cluster::Survey& survey) const;
  void read_trust(JoinPlan& plan);
  node::State starting_state(const cluster::Survey& survey, const cluster::Trust& trust);

  Checker& checker_;
  const World& world_;
  const JoinRequest& request_;
  UserConfig user_;
  JoinMethod method_;
  JoinAccess found_;
  bool is_connected_ = false;
  bool has_planned_ = false;
};

}  // namespace etcdboot::phases
