#include "phases/trust/plan_rotation.hpp"

#include <fmt/core.h>

#include "lib/pki/authorities.hpp"
#include "lib/pki/issue.hpp"
#include "lib/pki/store.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/loadable.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/trust/check_renewals.hpp"
#include "phases/trust/plan_revocation.hpp"

namespace etcdboot::phases {
namespace {

using pki::Role;
using RotationStage = cluster::Trust::Stage;

std::string subject_in(const std::string& pem) { return text::quote(pki::Certificate::first_in(pem).subject); }

std::string links_of(const pki::Chain& chain) {
  std::string pem;
  for (const auto& link : chain.links) pem += link.is_ca ? link.pem : "";
  return pem;
}

// The CAs in the file that the key and the certificates lead to, and those of a rotation that this one replaces.
std::string authorities_in_use(const pki::Bundle& have, const cluster::Trust& last) {
  const auto& ca = have[Role::ca];
  auto used = links_of(pki::signer_of(ca));
  for (const auto role : {Role::peer, Role::server, Role::healthcheck_client, Role::apiserver_client})
    used = pki::with_authorities(used, links_of(pki::chain_of(have[role].certificate, ca.certificate)));
  return pki::with_authorities(pki::common_authorities(used, ca.certificate),
                               last.is_rotating() ? last.from + last.to : "");
}

cluster::Trust ended_at(RotationStage stage, cluster::Trust trust) {
  trust.stage = stage;
  trust.former = pki::with_authorities(trust.former, trust.unwanted());
  return trust;
}

Finding unfit_ca(const std::string& message, const std::string& fix) {
  return {ProblemId::unfit_ca, "the new CA", message, fix};
}

// Checks that the new CA, `authority`, could issue each certificate that a member has now.
Findings check_can_issue(const pki::Pair& authority, const TrustBasis& basis, const cluster::IssuedList& issued) {
  Strings in_use;
  for (const auto& [id, report] : basis.shared.reports) append(in_use, report ? report->trust.serials : Strings());
  const auto needs = renewal_needs(basis.node);
  for (const auto& each : issued) {
    const auto* role = first_where(pki::roles, [&](const pki::RoleInfo& info) { return info.name == each.role; });
    if (role == nullptr || !contains(in_use, each.certificate.serial)) continue;
    try {
      pki::renewed_without_key(each.pem, role->role, authority, needs, basis.node.now);
    } catch (const Error& error) {
      const auto& problem = error.problems().front();
      return {unfit_ca("the new CA cannot issue " + describe_issued(each) + ": " + problem.what, problem.fix)};
    }
  }
  return {};
}

Findings check_new_ca(const pki::Chain& chain, const cluster::Trust& next, const TrustBasis& basis) {
  const auto& signer = chain.links.front();
  const auto now = basis.node.now;
  const auto name = "the CA " + text::quote(signer.subject);
  if (next.from.empty() || pki::same_authority(next.from, signer.pem)) {
    return {unfit_ca(name + " is, or comes with, the one that the cluster has",
                     "use a CA with a new key, and leave the old CA out of its file; one that is only issued again "
                     "needs no rotation")};
  }
  if (chain.first_to_expire().has_expired(now) || signer.not_before > now) {
    return {unfit_ca(fmt::format("{} is valid from {} until {}", name, text::format_time(signer.not_before),
                                 text::format_time(chain.first_to_expire().not_after)),
                     "use one that is valid now, and check this host's clock")};
  }
  if (!signer.is_root() && pki::is_revoked(links_of(chain), next.revoked))
    return {unfit_ca(name + " comes with a serial number that is revoked here", "have it issued again")};
  // A new CA has to last, so it must suit the newest etcd too.
  const auto unloadable = check_loadable("the new CA", links_of(chain), signer.pem, std::nullopt);
  return unloadable.empty() ? Findings() : Findings{unfit_ca(unloadable.front().message, unloadable.front().fix)};
}

Findings check_usual_files(const member::Spec& member) {
  const std::map<std::string, Role> usual{{"trusted-ca-file", Role::ca}, {"cert-file", Role::server}};
  Findings findings;
  for (const auto& [flag, role] : usual) {
    const auto path = pki::certificate_path(member.certificates_dir(), role);
    if (member.host_path_of(flag) == path) continue;
    findings.push_back({ProblemId::custom_certificates, flag,
                        fmt::format("a rotation changes {}, and this member's {} does not name it", path, flag),
                        "take that flag out of the config first, or replace those files by hand"});
  }
  return findings;
}

// "" if a client with the old ca.crt takes the new CA's servers as they are; nothing if no bridge can make it.
std::optional<std::string> bridge_to(const cluster::Trust& next, const pki::Pair& authority, const NodeView& node) {
  const pki::Pair old{node.certificates[Role::ca].certificate,
                      certs::key_for(next.from, node.certificates, node.spares)};
  const auto trial = pki::renew(node.certificates[Role::server].certificate, pki::Signer::of(authority), node.now, 1h);
  const auto clients_file = pki::without_authorities(old.certificate, next.to);
  if (pki::is_signed_by(trial, clients_file)) return "";
  if (!pki::can_sign(old)) return std::nullopt;
  // A CA may forbid another below it.
  const auto bridge = pki::cross_sign(next.to, pki::Signer::of(old));
  return pki::is_signed_by(trial + bridge, clients_file) ? std::optional(bridge) : std::nullopt;
}

Findings check_all_healthy(const cluster::Survey& survey) {
  Findings findings;
  for (const auto& health : survey.members) {
    if (health.is_healthy()) continue;
    const auto name = health.member.label();
    findings.push_back({ProblemId::member_down, name,
                        "each stage of a rotation needs every member, and " + name + " is not healthy: " + health.fault,
                        "bring it back, or remove it with " + member_remove_command(name).in_backticks() +
                            "; until then the cluster stays on the stage that it has"});
  }
  return findings;
}

// A node that still has the CA of an aborted rotation by pin would accept no record from the old CA.
Findings check_pin_is_given_up(const TrustBasis& basis) {
  const auto& last = basis.shared.trust;
  if (!last.is_by_pin || last.stage != RotationStage::aborted) return {};
  Findings findings;
  for (const auto& health : basis.survey.members) {
    const auto* report = basis.shared.report_of(health.member.id);
    if (report != nullptr && !contains(report->trust.authorities, pki::pin_of(last.to))) continue;
    findings.push_back({ProblemId::trust_behind, health.member.label(),
                        health.member.label() + " has not dropped the CA of the rotation that was aborted",
                        "run `etcdboot apply` there"});
  }
  return findings;
}

std::string advice_for_outside(const Strings& outside) {
  return "the API servers at " + text::join(outside, ", ") +
         " are on no member's host, so etcdboot does not restart them; each needs the new ca.crt, a certificate from "
         "`etcdboot certs issue`, and a restart before the old CA is dropped";
}

}  // namespace

void check_supplied_ca(const pki::Pair& supplied, const pki::Pair& files) {
  const auto refusal = [](const std::string& file, const std::string& what, const char* fix) {
    return Error(Exit::invalid, {{Origin{file}, what, fix}});
  };
  const auto all = pki::Certificate::parse_all(supplied.certificate);
  if (first_where(all, [](const pki::Certificate& each) { return each.is_ca; }) == nullptr)
    throw refusal(files.certificate, "this is not a CA certificate in PEM format", "name the new CA's certificate");
  if (!pki::is_key(supplied.key))
    throw refusal(files.key, "this is not an unencrypted key in PEM format", "name the new CA's key, decrypted");
  if (!pki::can_sign(supplied))
    throw refusal(files.key, "this is not the key of a CA in " + files.certificate, "name the two files of one CA");
}

TrustPlan plan_rotation_start(TrustBasis basis, const NewCa& new_ca, const cluster::IssuedList& issued) {
  const auto& authority = new_ca.pair;
  const auto& have = basis.node.certificates;
  const auto& file = have[Role::ca].certificate;
  const pki::Pair among_others{pki::with_authorities(authority.certificate, file), authority.key};
  const auto chain = pki::signer_of(among_others);
  const auto shared_links = pki::common_authorities(links_of(pki::signer_of(authority)), file);

  auto next = basis.shared.trust;
  next.stage = RotationStage::trusting;
  next.is_by_pin = new_ca.is_by_pin;
  next.from = pki::without_authorities(authorities_in_use(have, basis.shared.trust), shared_links);
  next.to = pki::with_authorities(chain.links.front().pem, pki::without_authorities(links_of(chain), file));
  next.former = pki::without_authorities(next.former, next.from + next.to);

  Plan<OnlyStep> draft{Decision{check_new_ca(chain, next, basis)}};
  if (!draft.findings.empty()) return {std::move(draft), std::move(basis)};
  append(draft.findings, check_usual_files(basis.node.require_member()));
  append(draft.findings, check_all_healthy(basis.survey));
  if (!new_ca.is_by_pin) append(draft.findings, check_pin_is_given_up(basis));
  append(draft.findings, check_can_issue(among_others, basis, issued));
  if (pki::same_authority(basis.shared.trust.former, chain.links.front().pem)) {
    draft.findings.push_back(
        {ProblemId::former_ca, "the new CA",
         "the cluster has dropped this CA before, and all that it has issued would work again",
         "use another CA; or, if its key has not leaked, pass --ignore-preflight-errors=FormerCA"});
  }
  const auto bridge = bridge_to(next, among_others, basis.node);
  next.bridge = bridge.value_or("");
  if (!bridge) {
    draft.findings.push_back({ProblemId::no_bridge, "clients",
                              "the old CA cannot vouch for the new one, so a client that has only the old ca.crt "
                              "fails as soon as the members have new certificates; give each the new file first"});
  }
  draft.add(OnlyStep::run, "start to replace the CA " + subject_in(next.from) + " by " +
                               (new_ca.is_supplied ? subject_in(next.to) : "a new one"));
  basis.node.spares.keys[pki::pin_of(next.to)] = authority.key;
  auto plan = plan_trust(std::move(basis), next, std::move(draft));
  plan.new_key = authority.key;
  return plan;
}

std::optional<cluster::Trust> stage_that_follows(const cluster::Trust& trust) {
  if (trust.stage == RotationStage::returning) return ended_at(RotationStage::aborted, trust);
  if (trust.stage != RotationStage::trusting) return std::nullopt;
  auto next = trust;
  next.stage = RotationStage::issuing;
  return next;
}

cluster::Trust finished_rotation(const TrustBasis& basis) {
  auto next = ended_at(RotationStage::finished, basis.shared.trust);
  // An intermediate that is dropped would still pass under a root that stays.
  const auto staying = pki::without_authorities(basis.node.certificates[Role::ca].certificate, next.from);
  for (const auto& each : pki::Certificate::parse_all(next.from)) {
    if (!each.is_root() && pki::is_signed_by(each.pem + next.from, staying)) add_once(next.revoked, each.serial);
  }
  return next;
}

cluster::Trust aborted_rotation(const cluster::Trust& trust) {
  if (trust.stage == RotationStage::trusting) return ended_at(RotationStage::aborted, trust);
  auto next = trust;
  next.stage = RotationStage::returning;
  return next;
}

Findings check_can_go_back(const TrustBasis& basis) {
  const auto& trust = basis.shared.trust;
  if (!certs::key_for(trust.from, basis.node.certificates, basis.node.spares).empty() ||
      !holders_of_key(pki::pin_of(trust.from), basis.survey, basis.shared).empty())
    return {};
  Findings findings;
  for (const auto& health : basis.survey.members) {
    const auto* report = basis.shared.report_of(health.member.id);
    if (report == nullptr || !report->trust.has_only_new_ca) continue;
    const auto name = health.member.label();
    findings.push_back({ProblemId::no_way_back, name,
                        name + " has joined under the new CA, and no member has the old CA's key to issue it others",
                        "go on with `etcdboot certs rotate-ca finish`; or have " + name +
                            " leave with `etcdboot reset`, and then abort"});
  }
  return findings;
}

Findings check_members_ready(const TrustBasis& basis) {
  if (auto down = check_all_healthy(basis.survey); !down.empty()) return down;
  auto findings = check_trust_states(basis.survey, basis.shared);
  for (auto& each : findings) each.severity = Severity::guard;
  return findings;
}

Findings check_handshakes(const std::vector<MemberTrust>& members) {
  Findings findings;
  for (const auto& each : members) {
    if (each.accepts.is_yes()) continue;
    findings.push_back({ProblemId::stage_unproven, each.member,
                        "a fresh handshake as at the next stage fails with " + each.member + ": " + each.fault,
                        "run `etcdboot apply --restart` there, and check that its flags name the usual certificates; "
                        "until then the cluster stays on the stage that it has"});
  }
  return findings;
}

cluster::IssuedList cut_off_by(const cluster::Trust& next, const cluster::IssuedList& issued, const TrustBasis& basis) {
  Strings staying_keys;
  for (const auto& each : issued) {
    if (pki::is_signed_by(each.pem, next.wanted()) && !next.must_replace(each.pem))
      staying_keys.push_back(each.certificate.public_key);
  }
  auto cut_off = issued;
  std::erase_if(cut_off, [&](const cluster::Issued& each) {
    return !next.must_replace(each.pem) || each.certificate.has_expired(basis.node.now) ||
           contains(basis.shared.trust.revoked, each.certificate.serial) ||
           contains(staying_keys, each.certificate.public_key);
  });
  return cut_off;
}

TrustPlan plan_dropping(const cluster::Trust& next, const TrustBasis& basis, const cluster::IssuedList& cut_off,
                        const Strings& outside) {
  const bool finishes = next.stage == RotationStage::finished;
  Plan<OnlyStep> draft;
  draft.add(OnlyStep::run,
            (finishes ? "drop the old CA " : "go back, and drop the new CA ") + subject_in(next.unwanted()));
  for (const auto& each : cut_off) {
    draft.findings.push_back({ProblemId::cut_off, each.name,
                              fmt::format("this cuts off {}, which would work until {}", describe_issued(each),
                                          text::format_time(each.certificate.not_after))});
  }
  if (!finishes) {
    if (!cut_off.empty()) draft.question = "Go back to the old CA, and cut those off?";
    return plan_trust(basis, next, std::move(draft));
  }
  if (!outside.empty()) draft.findings.push_back({ProblemId::cut_off, "API servers", advice_for_outside(outside)});
  const auto known = pki::pins_in(next.from + next.to);
  for (const auto& health : basis.survey.members) {
    const auto* report = basis.shared.report_of(health.member.id);
    for (const auto& pin : report != nullptr ? report->trust.authorities : Strings()) {
      if (contains(known, pin)) continue;
      draft.findings.push_back({ProblemId::other_ca, health.member.label(),
                                "ca.crt on " + health.member.label() + " also has the CA " + pin + ", which stays"});
    }
  }
  draft.question = "Drop the old CA? Every certificate from it stops working, also one that is not on record.";
  return plan_trust(basis, next, std::move(draft));
}

}  // namespace etcdboot::phases
