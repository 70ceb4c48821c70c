#pragma once

#include "lib/cluster/renewals.hpp"
#include "phases/trust/plan_revocation.hpp"

/// What a node does for a rotation and for the other nodes' certificates, whenever it passes by.
namespace etcdboot::phases {

struct RequestsView {
  NodeView node;
  cluster::Survey survey = {};
  /// The shared view, with this node's own report.
  SharedView shared = {};
  cluster::Renewals requests = {};
  /// Whether this node has just taken up some of the answer to its own request.
  bool has_taken_some = false;
  /// The ids on requests that belong to no member.
  std::vector<etcd::Id> strangers = {};
  /// What the members that await this node's answer show over fresh connections.
  ShownCertificates shown = {};
};

struct RequestAction {
  enum class Kind { ask, withdraw, drop, answer };
  Kind kind;
  etcd::Id member;

  bool operator==(const RequestAction&) const = default;
};

struct RequestsPlan : Plan<RequestAction> {
  /// For each member: the request that its step stores, or drops.
  cluster::Renewals requests = {};
  /// What has gone wrong with this node's own request. These findings stop no step.
  Findings failures = {};
};

std::string describe_void_request(etcd::Id member, const cluster::Renewal& request);
/// Whether this node is the one to answer the request.
bool awaits_answer(const cluster::Renewal& request, const NodeView& node);
/// Asks for the certificates that this node cannot sign. With the CA key it also answers the others.
RequestsPlan plan_requests(const RequestsView& view);

/// The stage to which this node may move the rotation on, by what the members report; or nothing.
std::optional<cluster::Trust> stage_to_move_to(const TrustBasis& basis);
TrustPlan plan_next_stage(const TrustBasis& basis, const cluster::Trust& next);

}  // namespace etcdboot::phases
