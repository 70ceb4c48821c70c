#include "phases/trust/plan_revocation.hpp"

#include <fmt/core.h>

#include "lib/cluster/invite.hpp"
#include "lib/doc/decode.hpp"
#include "lib/pki/authorities.hpp"
#include "phases/trust/check_members.hpp"

namespace etcdboot::phases {
namespace {

using cluster::Issued;
using cluster::IssuedList;

IssuedList issued_where(IssuedList all, const std::function<bool(const Issued&)>& test) {
  std::erase_if(all, [&](const Issued& each) { return !test(each); });
  return all;
}

bool has_key_among(const std::string& pem, const IssuedList& list) {
  const auto key = pki::Certificate::first_in(pem).public_key;
  return first_where(list, [&](const Issued& each) { return each.certificate.public_key == key; }) != nullptr;
}

Error not_on_record(const std::string& typed, const IssuedList& issued) {
  Strings names;
  for (const auto& each : issued) add_once(names, each.name);
  const auto similar = text::closest(typed, names);
  return {Exit::preflight, ProblemId::not_on_record,
          text::quote(typed) + " is no file, no name on record, and no serial number",
          (similar.empty() ? "" : "did you mean " + similar + "? ") +
              "`etcdboot certs list` has the names; for a certificate that is not on record, name its file or invite"};
}

void add_named(const Revocable& named, const IssuedList& issued, const std::string& authorities, Revocation& chosen) {
  for (const auto& each : named.in_file) {
    // etcd compares only serial numbers, so another CA's could hit one of ours.
    if (!pki::is_signed_by(each.pem, authorities)) {
      throw Error(Exit::preflight, ProblemId::other_cluster,
                  named.typed + " holds a certificate that is not from this cluster's CA",
                  "revoke it in the cluster that it is for");
    }
  }
  append(chosen.certificates,
         issued_where(issued, [&](const Issued& each) { return contains(named.deposited, each.certificate.serial); }));
  if (!named.in_file.empty()) return append(chosen.certificates, named.in_file);
  const auto by_name = issued_where(issued, [&](const Issued& each) { return each.name == named.typed; });
  if (!by_name.empty()) {
    chosen.names.push_back(named.typed);
    return append(chosen.certificates, by_name);
  }
  const auto serial = pki::parse_serial(named.typed).value_or("");
  const auto by_serial = issued_where(issued, [&](const Issued& each) { return each.certificate.serial == serial; });
  if (!by_serial.empty()) return append(chosen.certificates, by_serial);
  // A short word of hex digits is more likely a name that was mistyped.
  const bool is_plainly_serial = named.typed.size() >= 8 || named.typed.starts_with("0x");
  if (serial.empty() || !is_plainly_serial) throw not_on_record(named.typed, issued);
  add_once(chosen.serials, serial);
  chosen.findings.push_back({ProblemId::not_on_record, serial,
                             "no certificate on record has the serial number " + serial + "; it is taken as hex"});
}

Findings warn_of_siblings(const Revocation& chosen, const IssuedList& issued, const TrustBasis& basis) {
  Findings findings;
  for (const auto& each : chosen.certificates) {
    const auto left = issued_where(issued, [&](const Issued& other) {
      const auto& serial = other.certificate.serial;
      return other.kind == "invite" && other.name == each.name &&
             other.certificate.not_before == each.certificate.not_before && !contains(chosen.serials, serial) &&
             !contains(basis.shared.trust.revoked, serial);
    });
    if (left.empty() || !contains(chosen.added, each.certificate.serial)) continue;
    add_once(findings, {ProblemId::part_of_invite, each.name,
                        "an invite has several certificates, and others of one for " + each.name +
                            " stay valid; `etcdboot certs list` has them"});
  }
  return findings;
}

// A leaked certificate can sign a report in any member's name, and claim there that the member needs it.
const cluster::Report* trusted_report_of(etcd::Id member, const Revocation& revocation, const SharedView& shared,
                                         const Strings& shown) {
  const auto* report = shared.report_of(member);
  if (report == nullptr || report->trust.serials.empty()) return nullptr;
  const bool is_suspect = pki::is_revoked(report->signer, revocation.serials) && !shown.empty();
  return is_suspect && !contains(shown, pki::Certificate::first_in(report->signer).pem) ? nullptr : report;
}

Finding cuts_off(const std::string& name, const cluster::Report* report, const IssuedList& issued,
                 const TrustBasis& basis) {
  Strings unused;
  for (const auto& each : report != nullptr ? issued : IssuedList()) {
    const auto& serial = each.certificate.serial;
    const auto same_key = issued_where(issued, [&](const Issued& other) {
      return other.certificate.public_key == each.certificate.public_key &&
             contains(report->trust.serials, other.certificate.serial);
    });
    if (each.name == name && same_key.empty() && !each.certificate.has_expired(basis.node.now) &&
        !contains(basis.shared.trust.revoked, serial))
      unused.push_back(serial);
  }
  return {ProblemId::cuts_off_member, name, "this would cut off " + name + ", which is a member",
          fmt::format("give it new keys first, with `etcdboot invite` and `etcdboot certs renew --invite`, and then "
                      "revoke the old ones by file or serial; or use {}{}",
                      ShellCommand("etcdboot member remove --revoke").with(name).in_backticks(),
                      unused.empty() ? "" : ". Those that it does not use: " + text::join(unused, " "))};
}

}  // namespace

std::string describe_issued(const Issued& issued) {
  return fmt::format("{}{}{} (serial {})", issued.role.empty() ? "" : issued.role + " of ",
                     issued.kind == "invite" ? "an invite for " : "", text::printable(issued.name),
                     issued.certificate.serial);
}

Revocable revocable_in(const std::string& bytes, const std::string& file) {
  const auto content = doc::decode_text(bytes, file);
  if (text::trim(content).starts_with('{')) {
    const auto invite = cluster::Invite::parse(bytes, file);
    if (const auto& ticket = invite.ticket)
      return {file, {Issued::of(invite.name, "invite", "ticket", ticket->client.certificate)}, ticket->serials};
    return {file, Issued::all_of(invite.name, "invite", invite.certificates)};
  }
  const auto all = pki::Certificate::parse_all(content);
  Revocable named{file};
  for (const auto& each : all) {
    std::string pem = each.pem;
    for (const auto& other : all) pem += other.is_ca && !other.is_root() ? other.pem : "";
    if (!each.is_ca) named.in_file.push_back(Issued::of(each.common_name, "client", "", pem));
  }
  if (!named.in_file.empty()) return named;
  throw Error(
      Exit::invalid,
      {{Origin{file}, all.empty() ? "this is neither an invite nor a certificate in PEM format" : "this is a CA",
        all.empty() ? "name the certificate's file, such as tls.crt, and not its key"
                    : "a CA is not revoked; `etcdboot certs rotate-ca` replaces it"}});
}

Revocation choose_revocation(const std::vector<Revocable>& named, const IssuedList& issued, const TrustBasis& basis) {
  const auto& trust = basis.shared.trust;
  const auto authorities = trust.with_all_known(basis.node.certificates[pki::Role::ca].certificate);
  Revocation chosen;
  for (const auto& each : named) add_named(each, issued, authorities, chosen);

  // A renewal keeps the key, and every certificate is public.
  const auto direct = std::exchange(chosen.certificates, {});
  auto all = issued_where(issued, [&](const Issued& each) { return has_key_among(each.pem, direct); });
  append(all, direct);
  for (const auto& each : all) {
    if (!contains(chosen.serials, each.certificate.serial)) chosen.certificates.push_back(each);
    add_once(chosen.serials, each.certificate.serial);
  }
  chosen.added = chosen.serials;
  std::erase_if(chosen.added, [&](const std::string& serial) { return contains(trust.revoked, serial); });
  append(chosen.findings, warn_of_siblings(chosen, issued, basis));
  return chosen;
}

Findings check_no_member_is_cut_off(const Revocation& revocation, const IssuedList& issued, const TrustBasis& basis,
                                    const ShownCertificates& shown, etcd::Id leaving) {
  const auto& targets = revocation.certificates;
  const auto is_nodes = [](const Issued& each) {
    return each.certificate.server_auth ||
           first_where(pki::roles, [&](const pki::RoleInfo& role) {
             return role.common_name != nullptr && role.common_name == each.certificate.common_name;
           }) != nullptr;
  };
  const bool may_be_members = first_where(targets, is_nodes) != nullptr || targets.size() < revocation.serials.size();
  const bool has_server =
      first_where(targets, [](const Issued& each) { return each.certificate.server_auth; }) != nullptr;
  Findings findings;
  for (const auto& health : revocation.added.empty() ? decltype(basis.survey.members)() : basis.survey.members) {
    const auto id = health.member.id;
    const auto name = health.member.label();
    const auto seen = shown.contains(id) ? shown.at(id) : Strings();
    const auto* report = trusted_report_of(id, revocation, basis.shared, seen);
    const auto is_hit = [&](const std::string& pem) {
      return pki::is_revoked(pem, revocation.added) || has_key_among(pem, targets);
    };
    const auto is_revoked = [&](const std::string& serial) { return contains(revocation.added, serial); };
    if (id == leaving) continue;
    if (contains(revocation.names, name) || first_where(seen, is_hit) != nullptr ||
        (report != nullptr && first_where(report->trust.serials, is_revoked) != nullptr)) {
      findings.push_back(cuts_off(name, report, issued, basis));
    } else if (report == nullptr && may_be_members && (seen.empty() || !has_server)) {
      findings.push_back({ProblemId::member_unconfirmed, name,
                          "cannot tell whether the member " + name + " uses one of these certificates",
                          "run `etcdboot maintain` there, so that it reports its own; or, if you know that it does "
                          "not, pass --ignore-preflight-errors=MemberUnconfirmed"});
    }
  }
  const auto& authority = basis.node.certificates[pki::Role::ca].certificate;
  for (const auto& each : pki::Certificate::parse_all(basis.shared.trust.with_new_ca(authority))) {
    if (each.is_root() || !contains(revocation.added, each.serial)) continue;
    findings.push_back({ProblemId::cuts_off_member, each.subject,
                        "the CA " + text::quote(each.subject) + " has the serial number " + each.serial +
                            ", and etcd would refuse every certificate that comes with it",
                        "`etcdboot certs rotate-ca` replaces a CA"});
  }
  return findings;
}

Findings check_can_revoke_member(const etcd::Member& member, const IssuedList& own, const TrustBasis& basis) {
  const auto name = member.label();
  const std::string by_file = "revoke its invite or its certificates by their files, with `etcdboot certs revoke`";
  if (member.id == basis.node.identity.member_id) {
    return {{ProblemId::cuts_off_member, name, "this node cannot revoke its own certificates",
             "run it on another node that has the CA key"}};
  }
  if (own.empty()) {
    return {{ProblemId::not_on_record, Severity::guard, name,
             "no certificate of " + name + " is on record, and it shows none",
             "remove it without --revoke, and " + by_file}};
  }
  Findings findings;
  if (first_where(own, [](const Issued& each) { return !each.certificate.server_auth; }) == nullptr) {
    findings.push_back({ProblemId::not_on_record, name,
                        "the client certificates of " + name + " are not on record, and stay valid; " + by_file});
  }
  const auto* report = basis.shared.report_of(member.id);
  if (report != nullptr && (!report->trust.key.empty() || !report->trust.spare_keys.empty())) {
    findings.push_back({ProblemId::had_ca_key, name,
                        name + " has a CA key, with which it can make new certificates; if that may have leaked, run "
                               "`etcdboot certs rotate-ca start --by-pin`"});
  }
  return findings;
}

TrustPlan plan_revocation(TrustBasis basis, const Revocation& revocation, Findings findings) {
  Plan<OnlyStep> draft{Decision{std::move(findings)}};
  append(draft.findings, revocation.findings);
  append(draft.findings, check_lists_are_not_skipped(basis.survey, basis.shared));
  if (revocation.added.empty()) return {std::move(draft), std::move(basis)};

  Strings described;
  for (const auto& serial : revocation.added) {
    const auto* known =
        first_where(revocation.certificates, [&](const Issued& each) { return each.certificate.serial == serial; });
    described.push_back(known != nullptr ? describe_issued(*known) : "serial " + serial);
  }
  std::ranges::sort(described);
  for (const auto& each : described) draft.add(OnlyStep::run, "revoke " + each);
  draft.question = "Revoke " + text::join(described, ", ") + "? This cannot be taken back.";
  auto next = basis.shared.trust;
  append(next.revoked, revocation.added);
  return plan_trust(std::move(basis), next, std::move(draft));
}

}  // namespace etcdboot::phases
