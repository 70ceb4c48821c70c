#include "phases/trust/plan_record.hpp"

#include "lib/pki/authorities.hpp"
#include "lib/pki/issue.hpp"
#include "lib/pki/store.hpp"
#include "phases/trust/check_members.hpp"

namespace etcdboot::phases {
namespace {

using NextStage = cluster::Trust::Stage;

bool starts_by_pin(const cluster::Trust& before, const cluster::Trust& next) {
  return next.is_by_pin && next.stage == NextStage::trusting && (before.to != next.to || !before.is_rotating());
}

// The CAs of which one must have signed `next`, for every node to take it.
std::string needed_signers(const std::string& authority, const cluster::Trust& before, const cluster::Trust& next) {
  if (starts_by_pin(before, next) || (before.is_by_pin && before.is_rotating())) return next.to;
  const auto anchors = before.anchors(authority);
  // Some nodes may lack the new CA, or have dropped it.
  if (next.stage == NextStage::trusting || next.stage == NextStage::aborted)
    return pki::without_authorities(anchors, next.to);
  return next.anchors(anchors);
}

std::optional<cluster::Upload> upload_to_sign_again(const TrustBasis& basis, const cluster::Trust& next) {
  const auto& authority = basis.node.certificates[pki::Role::ca].certificate;
  const auto signer = cluster::signer_of_config(basis.stored_config.value);
  if (!next.has_dropped(signer) && !pki::is_revoked(signer, next.revoked)) return std::nullopt;
  try {
    return cluster::verify_upload(basis.stored_config, authority, basis.shared.trust.revoked);
  } catch (const Error&) {
    return std::nullopt;  // A config whose signature is void already must not block a revocation.
  }
}

Error lacks_ca_key(const TrustBasis& basis, const std::string& authority) {
  const auto subject = pki::Certificate::first_in(authority).subject;
  return {Exit::preflight, ProblemId::no_ca_key,
          "this takes the key of the CA " + text::quote(subject) + ", which is not in " +
              pki::key_path(basis.node.certificates_dir, pki::Role::ca),
          "run it " + where_key_is(authority, basis.survey, basis.shared) +
              "; if that key is lost, `etcdboot certs rotate-ca start --by-pin` replaces the CA"};
}

}  // namespace

std::optional<cluster::Trust> signed_successor(const NodeView& node, const cluster::Trust& before, cluster::Trust next,
                                               std::uint64_t revision) {
  const auto& ca = node.certificates[pki::Role::ca];
  const auto known = pki::with_authorities(ca.certificate, next.to);
  // Until a node has taken the end of a rotation by pin, it trusts only the new CA.
  const auto counting =
      pki::with_authorities(next.anchors(known), next.is_by_pin && next.stage == NextStage::aborted ? next.to : "");
  Strings keys{ca.key};
  for (const auto& [pin, key] : node.spares.keys) add_once(keys, key);
  std::erase_if(keys, [&](const std::string& key) { return !pki::can_sign({counting, key}); });
  if (keys.empty()) return std::nullopt;

  // A restore sets etcd's revision back, so the revision alone cannot order the records.
  next.order = std::max(before.order + 1, revision);
  if (next.revoked != before.revoked)
    next.list = pki::revocation_list(next.revoked, pki::Signer::of({known, keys.front()}), node.now);
  next.ended = before.ended;
  for (const auto& serial : next.revoked) {
    if (!contains(before.revoked, serial)) next.ended[serial] = node.now;
  }
  for (const auto& pin : pki::pins_in(pki::without_authorities(next.former, before.former))) next.ended[pin] = node.now;
  next.sign(keys);
  return next.is_signed_by(needed_signers(known, before, next)) ? std::optional(std::move(next)) : std::nullopt;
}

TrustPlan plan_trust(TrustBasis basis, const cluster::Trust& next, Plan<OnlyStep> draft) {
  const auto& before = basis.shared.trust;
  const auto& authority = basis.node.certificates[pki::Role::ca].certificate;
  auto signed_next = signed_successor(basis.node, before, next, basis.shared.stored_trust.read_at);
  if (!signed_next) throw lacks_ca_key(basis, needed_signers(pki::with_authorities(authority, next.to), before, next));
  // Whoever has the old key can make the nodes report anything.
  if (!starts_by_pin(before, next)) append(draft.findings, check_no_newer_trust(basis.survey, basis.shared));

  auto upload = upload_to_sign_again(basis, next);
  if (upload) draft.add(OnlyStep::run, "sign the stored config again, as its signer will count no more");
  const bool is_signer_suspect = next.is_by_pin || next.stage == before.stage;
  if (upload && is_signer_suspect && upload->yaml != basis.node.state.stored_config) {
    draft.findings.push_back(
        {ProblemId::config_signer, cluster::config_key,
         "the stored config is signed by a certificate that will count no more, and differs from this node's copy",
         "read it with `etcdboot config view`. If it is yours, run `etcdboot apply` here first; if not, replace it "
         "with `etcdboot config upload --replace --config FILE`"});
  }
  return {std::move(draft), std::move(basis), std::move(*signed_next), std::move(upload)};
}

}  // namespace etcdboot::phases
