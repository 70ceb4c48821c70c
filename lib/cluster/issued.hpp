#pragma once

#include "lib/etcd/client.hpp"
#include "lib/pki/bundle.hpp"

/// The certificates that are on record in etcd.
namespace etcdboot::cluster {

struct Issued {
  /// The node or client that the certificate is for. Any client can write the record, so only the certificate itself
  /// proves anything.
  std::string name = {};
  /// `member`, `invite` or `client`.
  std::string kind = {};
  /// The name of a node's certificate, such as `etcd-peer`; "" for a client's, and where it is not known.
  std::string role = {};
  /// The certificate, followed by its intermediates.
  std::string pem = {};
  pki::Certificate certificate = {};

  static Issued of(std::string name, std::string kind, std::string role, const std::string& pem);
  /// The four certificates of a node.
  static std::vector<Issued> all_of(const std::string& name, const std::string& kind, const pki::Bundle& bundle);
  doc::Value to_json() const;
  /// Nothing if the JSON holds no certificate, or a CA's.
  static std::optional<Issued> from_json(const doc::Value& json);
};
using IssuedList = std::vector<Issued>;

/// The certificates on record that one of the `authorities` has signed.
IssuedList read_issued(etcd::Client& client, const std::string& authorities);
/// Records the certificates that are not on record yet. Throws a Failure.
void record_issued(etcd::Client& client, const IssuedList& issued);

}  // namespace etcdboot::cluster
