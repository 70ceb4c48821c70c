#pragma once

#include "lib/pki/bundle.hpp"

/// The record of trust: what is revoked, and how far a rotation of the CA has come. It is signed with the CA key, which
/// no invite holds. Each node keeps a copy beside its certificates, and replaces it only by a newer record.
namespace etcdboot::cluster {

constexpr const char* trust_key = "/etcdboot/trust";

struct Trust {
  enum class Stage {
    none,
    /// The nodes add the new CA to those that they trust.
    trusting,
    /// The nodes get certificates from the new CA.
    issuing,
    /// The nodes remove the old CA.
    finished,
    /// The nodes go back to certificates from the old CA.
    returning,
    /// The nodes remove the new CA.
    aborted,
  };

  /// Grows with each new record; 0 if there is no record.
  std::uint64_t order = 0;
  Stage stage = Stage::none;
  /// The old CAs and the new CAs, in PEM. In each text, the CA that signs comes first.
  std::string from = {};
  std::string to = {};
  /// The new CA, cross-signed by the old CA, which a server shows to clients that lack the new CA; or "".
  std::string bridge = {};
  /// Whether the old CA's key is distrusted, so that a node accepts the new CA only when given its pin.
  bool is_by_pin = false;
  /// Every CA that a rotation has removed, whether it finished or was aborted, the latest rotation included.
  std::string former = {};
  /// The revoked serial numbers, and the CRL from which etcd reads them.
  Strings revoked = {};
  std::string list = {};
  /// When each serial was revoked, and each former CA dropped, by its pin. Earlier releases have left no date.
  std::map<std::string, std::time_t> ended = {};
  /// The whole record with its signatures, as it is stored.
  std::string text = {};

  /// Names this record in `Attempt::upload`.
  std::string id() const { return "trust-" + std::to_string(order); }
  const char* stage_name() const;
  /// Grows whenever somebody's signature stops counting.
  std::size_t count_ended() const;
  bool is_rotating() const { return stage == Stage::trusting || stage == Stage::issuing || stage == Stage::returning; }
  bool has_ended() const { return stage == Stage::finished || stage == Stage::aborted; }
  bool is_on_new_ca() const { return stage == Stage::issuing || stage == Stage::finished; }
  /// The CAs that are to issue certificates at this stage, and the CAs that the nodes are moving away from.
  const std::string& wanted() const { return is_on_new_ca() ? to : from; }
  const std::string& unwanted() const { return is_on_new_ca() ? from : to; }
  /// The CA whose key signs the stage after this one.
  const std::string& next_signer() const { return stage == Stage::returning && !is_by_pin ? from : to; }
  /// The CAs in `authority` that may sign the record after this one.
  std::string anchors(const std::string& authority) const;
  /// `authority`, with the new CA added if nodes trust it at this stage.
  std::string with_new_ca(const std::string& authority) const;
  /// Whether this stage requires the certificate to be replaced by one from the `wanted` CA.
  bool must_replace(const std::string& certificate) const;
  /// Whether the certificate comes from the CA that was removed at the end of the rotation.
  bool has_dropped(const std::string& certificate) const { return has_ended() && must_replace(certificate); }
  std::vector<pki::Role> roles_to_replace(const pki::Bundle& certificates) const;
  /// The CAs in `authority`, and every CA that the record names.
  std::string with_all_known(const std::string& authority) const;

  /// Puts the record and its CRL into a node's bundle.
  void copy_into(pki::Bundle& certificates) const;
  /// Signs the record with each of the keys, and stores the result in `text`.
  void sign(const Strings& keys);
  /// Checks no signature. Nothing if the text is no record that this release can read.
  static std::optional<Trust> parse(const std::string& text);
  bool is_signed_by(const std::string& authorities) const;
};

/// The node's copy of the record. It is empty if the copy is damaged, or belongs to other CAs than the bundle has.
/// Throws if a newer etcdboot wrote it.
Trust own_trust(const pki::Bundle& certificates);

/// Whether a node accepts a record that it finds in etcd, in an invite or in a database.
struct TrustVerdict {
  enum class Kind {
    accepted,
    /// The record is missing, or older than the node's copy.
    stale,
    forged,
    /// The record is of a rotation by pin, and this node has not been given the pin. Anyone may have written it.
    needs_pin,
  };
  Kind kind = Kind::accepted;
  /// The record that was found if it is accepted, and otherwise the node's copy.
  Trust trust = {};
};
/// `pin` is the pin of the new CA that the operator vouches for, or "".
TrustVerdict verify_trust(const std::string& stored, const pki::Bundle& certificates, const std::string& pin = "");

}  // namespace etcdboot::cluster
