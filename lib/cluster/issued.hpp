#pragma once

#include "lib/etcd/client.hpp"
#include "lib/pki/bundle.hpp"

/// The certificates that are on record in etcd.
namespace etcdboot::cluster {

struct Issued {
  /// The node or client that it is for. Any client can write the record, so only the certificate is proof of anything.
  std::string name = {};
  /// `member`, `invite` or `client`.
  std::string kind = {};
  /// The name of a node's certificate, such as `etcd-peer`; "" for a client's, and where it is not known.
  std::string role = {};
  /// With its intermediates.
  std::string pem = {};
  pki::Certificate certificate = {};

  static Issued of(std::string name, std::string kind, std::string role, const std::string& pem);
  /// The four certificates of a node.
  static std::vector<Issued> all_of(const std::string& name, const std::string& kind, const pki::Bundle& bundle);
  doc::Value to_json() const;
  /// Nothing unless it holds a certificate that is no CA's.
  static std::optional<Issued> from_json(const doc::Value& json);
};
using IssuedList = std::vector<Issued>;

/// Those that one of the `authorities` has signed.
IssuedList read_issued(etcd::Client& client, const std::string& authorities);
/// Adds those that are not on record. Throws a Failure.
void record_issued(etcd::Client& client, const IssuedList& issued);

}  // namespace etcdboot::cluster
