#pragma once

#include "lib/pki/bundle.hpp"

/// The record of trust: what is revoked, and how far a rotation of the CA has come. It is signed with the CA key, which
/// no invite holds. Each node keeps a copy beside its certificates, and takes only a newer one.
namespace etcdboot::cluster {

constexpr const char* trust_key = "/etcdboot/trust";

struct Trust {
  enum class Stage {
    none,
    /// The nodes add the new CA to those that they trust.
    trusting,
    /// They take certificates from it.
    issuing,
    /// They drop the old one.
    finished,
    /// They go back to certificates from the old one.
    returning,
    /// They drop the new one.
    aborted,
  };

  /// Higher for each record; 0 where there is none.
  std::uint64_t order = 0;
  Stage stage = Stage::none;
  /// The old CAs and the new, in PEM. In each, the one that signs comes first.
  std::string from = {};
  std::string to = {};
  /// The new CA under the old, which a server shows to clients that lack the new one; or "".
  std::string bridge = {};
  /// Whether the old key counts for nothing, so that a node takes the new CA only by its pin.
  bool is_by_pin = false;
  /// The CAs that rotations have dropped, old and new, this one too once it has ended.
  std::string former = {};
  /// Serial numbers, and the same as etcd reads them.
  Strings revoked = {};
  std::string list = {};
  /// All of this with its signatures, as it is stored.
  std::string text = {};

  /// For an `Attempt`.
  std::string id() const { return "trust-" + std::to_string(order); }
  const char* stage_name() const;
  bool is_rotating() const { return stage == Stage::trusting || stage == Stage::issuing || stage == Stage::returning; }
  bool has_ended() const { return stage == Stage::finished || stage == Stage::aborted; }
  bool is_on_new_ca() const { return stage == Stage::issuing || stage == Stage::finished; }
  /// The CAs that certificates are to come from at this stage, and the others.
  const std::string& wanted() const { return is_on_new_ca() ? to : from; }
  const std::string& leaving() const { return is_on_new_ca() ? from : to; }
  /// The CA whose key signs the stage after this one.
  const std::string& next_signer() const { return stage == Stage::returning && !is_by_pin ? from : to; }
  /// The CAs in `authority` that may sign the record after this one.
  std::string anchors(const std::string& authority) const;
  /// `authority`, with the new CA if it is to be trusted at this stage.
  std::string with_new_ca(const std::string& authority) const;
  /// Whether this stage asks that the certificate be replaced by one from the other CA.
  bool is_leaving(const std::string& certificate) const;
  /// Whether it comes from the CA that the rotation has ended by dropping.
  bool has_dropped(const std::string& certificate) const { return has_ended() && is_leaving(certificate); }
  std::vector<pki::Role> roles_leaving(const pki::Bundle& certificates) const;
  /// Those in `authority`, and all that the record names.
  std::string with_all_known(const std::string& authority) const;

  /// Makes it the copy among these certificates, with its list.
  void copy_into(pki::Bundle& certificates) const;
  /// Sets `text`.
  void sign(const Strings& keys);
  /// It checks no signature. Nothing if the text is no record that this release can read.
  static std::optional<Trust> parse(const std::string& text);
  bool is_signed_by(const std::string& authorities) const;
};

/// The copy among these certificates. There is none if it is damaged, or is left from other CAs than they have.
/// Throws if a newer etcdboot wrote it.
Trust own_trust(const pki::Bundle& certificates);

/// What a node makes of the record in etcd, in an invite or in a database.
struct TrustVerdict {
  enum class Kind {
    sound,
    /// It is missing, or older than the node's copy.
    stale,
    forged,
    /// A rotation by pin that this node has not been given the pin for. Anyone may have written it.
    offered,
  };
  Kind kind = Kind::sound;
  /// That record if it is sound, and else the node's copy.
  Trust trust = {};
};
/// `pin` is the new CA that the operator vouches for, or "".
TrustVerdict judge_trust(const std::string& stored, const pki::Bundle& certificates, const std::string& pin = "");

}  // namespace etcdboot::cluster
