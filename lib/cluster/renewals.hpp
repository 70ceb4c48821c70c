#pragma once

#include "lib/etcd/client.hpp"
#include "lib/pki/bundle.hpp"

/// How a node without the CA key gets certificates: it asks in a key of its own, and a node that has the CA key answers
/// there. No private key travels.
namespace etcdboot::cluster {

using Leaves = std::map<pki::Role, std::string>;

struct Renewal {
  /// The pin of the CA that is to sign.
  std::string issuer = {};
  /// All that the node has, so that it shows which member it is; and those that it wants anew.
  Leaves certificates = {};
  std::vector<pki::Role> wanted = {};
  /// Whether the key of each certificate has signed the above, for this member of this cluster.
  bool is_proven = false;

  /// These are not signed. The node judges each certificate for itself.
  Leaves answers = {};
  std::string refusal = {};
  /// The value as it was read.
  etcd::KeyValue stored = {};

  /// For those of a node's certificates that fit their keys.
  static Renewal of(const pki::Bundle& bundle, std::string issuer, std::vector<pki::Role> wanted);
  /// What is no request gives one that is not proven.
  static Renewal parse(const etcd::KeyValue& stored, etcd::Id cluster_id, etcd::Id member_id);
  bool is_open() const { return answers.empty() && refusal.empty(); }
  bool asks_the_same(const Renewal& other) const;
};

/// By member.
using Renewals = std::map<etcd::Id, Renewal>;
Renewals read_renewals(etcd::Client& client, etcd::Id cluster_id);

/// Both write only over the value that `renewal` was read from, or over none, and say whether they have.
bool ask_for_renewal(etcd::Client& client, etcd::Id cluster_id, etcd::Id member_id, const Renewal& renewal,
                     const pki::Bundle& keys);
bool answer_renewal(etcd::Client& client, etcd::Id member_id, const Renewal& renewal);
void erase_renewal(etcd::Client& client, etcd::Id member_id);

}  // namespace etcdboot::cluster
