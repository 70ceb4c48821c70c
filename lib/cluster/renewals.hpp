#pragma once

#include "lib/etcd/client.hpp"
#include "lib/pki/bundle.hpp"

/// How a node without the CA key gets certificates: it writes a request to its own key in etcd, and a node that has the
/// CA key writes the answer there. No private key is sent.
namespace etcdboot::cluster {

using Leaves = std::map<pki::Role, std::string>;

struct Renewal {
  /// The pin of the CA that is to sign.
  std::string issuer = {};
  /// All of the node's certificates, which show which member it is; and the roles for which it wants new ones.
  Leaves certificates = {};
  std::vector<pki::Role> wanted = {};
  /// Whether each certificate's key has signed the fields above, for this member of this cluster.
  bool is_proven = false;

  /// The answer is not signed. The requesting node checks each certificate itself.
  Leaves answers = {};
  std::string refusal = {};
  /// The value as it was read.
  etcd::KeyValue stored = {};

  /// A request that lists those of the node's certificates that match their keys.
  static Renewal of(const pki::Bundle& bundle, std::string issuer, std::vector<pki::Role> wanted);
  /// A value that is no valid request gives a Renewal with `is_proven` false.
  static Renewal parse(const etcd::KeyValue& stored, etcd::Id cluster_id, etcd::Id member_id);
  bool is_open() const { return answers.empty() && refusal.empty(); }
  bool is_same_request(const Renewal& other) const;
};

/// The requests, by the id of the member that made each.
using Renewals = std::map<etcd::Id, Renewal>;
Renewals read_renewals(etcd::Client& client, etcd::Id cluster_id);

/// These two write only if the key is unchanged since `renewal.stored` was read, and return whether they wrote.
bool ask_for_renewal(etcd::Client& client, etcd::Id cluster_id, etcd::Id member_id, const Renewal& renewal,
                     const pki::Bundle& keys);
bool answer_renewal(etcd::Client& client, etcd::Id member_id, const Renewal& renewal);
void erase_renewal(etcd::Client& client, etcd::Id member_id);

}  // namespace etcdboot::cluster
