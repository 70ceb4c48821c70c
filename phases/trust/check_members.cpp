#include "phases/trust/check_members.hpp"

#include <fmt/core.h>

#include "lib/pki/authorities.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/trust/check_renewals.hpp"

namespace etcdboot::phases {
namespace {

Finding describe_trust_state(const std::string& name, const cluster::Report* report, const cluster::Survey& survey,
                             const SharedView& shared) {
  using Kind = cluster::Attempt::Kind;
  const auto& trust = shared.trust;
  const auto behind = [&](const std::string& message, const std::string& fix, Severity severity = Severity::warning) {
    return Finding{ProblemId::trust_behind, severity, name, name + " " + message, fix};
  };
  const std::string apply_there = "run `etcdboot apply` there, unless it has a timer with --apply";
  const auto pin = pki::pin_of(trust.to);
  const auto state = trust_state(report, trust);
  // Without the old key, only the new one can sign an abort.
  const bool takes_pin =
      trust.is_rotating() ||
      (state == TrustState::behind && trust.stage == cluster::Trust::Stage::aborted && !trust.is_signed_by(trust.from));
  if (trust.is_by_pin && takes_pin && (report == nullptr || !contains(report->trust.authorities, pin)))
    return behind("has not been given the new CA's pin",
                  "run there: " + ShellCommand("etcdboot apply --ca-pin").with(pin).str(), Severity::guard);
  if (state == TrustState::unknown) return behind("has no report with a valid signature", apply_there);
  if (state == TrustState::behind) return behind("does not have the present record of trust yet", apply_there);
  if (state == TrustState::needs_certificates) {
    return behind(
        "waits for certificates from the other CA",
        "run `etcdboot apply` " + where_key_is(trust.wanted(), survey, shared) + ", and then there; timers do both");
  }
  const auto attempt = report->attempt_at(trust.id());
  if (attempt.kind == Kind::none || attempt.kind == Kind::running)
    return behind("has yet to restart for the record of trust", apply_there);
  return behind("has yet to restart for the record of trust, and no timer has restarted it: " + attempt.cause,
                attempt.kind == Kind::needs_outage ? "run `etcdboot apply` there"
                                                   : "repair that node, and run `etcdboot apply` there",
                Severity::guard);
}

}  // namespace

TrustState trust_state(const cluster::Report* report, const cluster::Trust& trust) {
  if (trust.order == 0) return TrustState::current;
  if (report == nullptr) return TrustState::unknown;
  return report->trust.order != trust.order ? TrustState::behind
         : report->trust.needs_restart      ? TrustState::needs_restart
         : report->trust.needs_certificates ? TrustState::needs_certificates
                                            : TrustState::current;
}

Findings check_trust_states(const cluster::Survey& survey, const SharedView& shared) {
  Findings findings;
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    if (trust_state(report, shared.trust) != TrustState::current)
      findings.push_back(describe_trust_state(health.member.label(), report, survey, shared));
  }
  return findings;
}

Findings check_stored_trust(const SharedView& shared) {
  using Kind = cluster::TrustVerdict::Kind;
  const auto record = std::string("the record of trust at ") + cluster::trust_key;
  const std::string fix = "find out who wrote it; `etcdboot apply` on a node puts that node's copy back";
  if (shared.trust_verdict == Kind::forged) {
    return {{ProblemId::trust_forged, cluster::trust_key,
             record + " is not signed by a CA that this node trusts, so it is not acted on", fix}};
  }
  if (shared.trust_verdict == Kind::stale) {
    return {{ProblemId::trust_replayed, cluster::trust_key,
             record + (shared.stored_trust.revision == 0 ? " has been deleted" : " is older than this node's copy") +
                 ", so the node keeps to its copy",
             fix}};
  }
  if (shared.trust_verdict == Kind::accepted) return {};
  return {{ProblemId::trust_offered, cluster::trust_key,
           record + " offers a new CA, which this node takes only by its pin",
           "if you have run `etcdboot certs rotate-ca start --by-pin`, pass the pin that it printed to `etcdboot "
           "apply --ca-pin` here; if not, someone else has written the record"}};
}

Findings check_pin(const std::string& pin, const cluster::Trust& trust) {
  if (pin.empty() || pki::pin_of(trust.to) == pin) return {};
  // The message does not show the pin on offer, or the operator would copy it from there unchecked.
  return {{ProblemId::ca_pin, pin, "the cluster offers no new CA with the pin " + pin,
           "take the pin from `etcdboot certs rotate-ca status` on the node that started the rotation, and leave out "
           "--local; if it is right, `etcdboot apply` there puts the record back"}};
}

Findings check_no_newer_trust(const cluster::Survey& survey, const SharedView& shared) {
  Findings findings;
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    if (report == nullptr || report->trust.order <= shared.trust.order) continue;
    const auto name = health.member.label();
    findings.push_back({ProblemId::newer_trust, name,
                        name + " reports a newer record of trust than this node has, which would be lost",
                        "run `etcdboot apply` there first, and then here"});
  }
  return findings;
}

std::string where_key_is(const std::string& authority, const cluster::Survey& survey, const SharedView& shared) {
  const auto holders = holders_of_key(pki::pin_of(authority), survey, shared);
  return holders.empty() ? "on the node that has that CA's key, which no member reports" : "on " + holders.front();
}

Strings key_holders(const cluster::Survey& survey, const SharedView& shared) {
  const auto coming = shared.trust.is_rotating() ? pki::pin_of(shared.trust.to) : "";
  Strings names;
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    if (report == nullptr) continue;
    const auto& note = report->trust;
    // It may have started a rotation that this node does not accept yet.
    const bool has_later_key = note.order > shared.trust.order && !note.spare_keys.empty();
    if (!note.key.empty() || note.has_key(coming) || has_later_key) names.push_back(health.member.label());
  }
  return names;
}

Findings check_key_is_held(const cluster::Survey& survey, const SharedView& shared) {
  const auto is_untold = [&](const cluster::MemberHealth& health) {
    const auto* report = shared.report_of(health.member.id);
    return report == nullptr || report->trust.authorities.empty();
  };
  if (!key_holders(survey, shared).empty() || std::ranges::any_of(survey.members, is_untold)) return {};
  return {{ProblemId::no_key_holder, "cluster",
           "no member has the CA key, so no certificate can be renewed, issued or revoked, and no node invited",
           std::string("put ca.key beside ca.crt on a member; a reset of its last holder has left it in ") +
               node::kept_keys_dir + " there. If it is lost, run `etcdboot certs rotate-ca start --by-pin`"}};
}

Strings still_accepting(const std::string& serial, const cluster::Survey& survey, const SharedView& shared) {
  const auto& trust = shared.trust;
  const auto place = static_cast<std::uint64_t>(std::ranges::find(trust.revoked, serial) - trust.revoked.begin());
  Strings names;
  for (const auto& health : survey.members) {
    const auto name = health.member.label();
    const auto* report = shared.report_of(health.member.id);
    const auto refuses = [&](const cluster::TrustNote& note) {
      const bool has_all = note.order == trust.order && !note.needs_restart;
      return (has_all || place < note.refused) &&
             (!note.splits_client_ports || check_list_is_not_skipped(name, health.version()).empty());
    };
    if (report == nullptr || !refuses(report->trust)) names.push_back(name);
  }
  return names;
}

Findings check_revoked_are_refused(const cluster::Survey& survey, const SharedView& shared) {
  const auto& revoked = shared.trust.revoked;
  const auto names = revoked.empty() ? Strings() : still_accepting(revoked.back(), survey, shared);
  if (names.empty()) return {};
  auto causes = check_trust_states(survey, shared);
  append(causes, check_lists_are_not_skipped(survey, shared));
  const auto* cause = first_where(causes, [&](const Finding& each) { return contains(names, each.subject); });
  return {{ProblemId::still_accepted, "cluster",
           "a revoked certificate is still accepted by " + text::join(names, ", "),
           cause != nullptr ? cause->message + "; " + cause->fix : "see `etcdboot certs list`"}};
}

std::string next_in_rotation(const cluster::Survey& survey, const SharedView& shared) {
  const auto& trust = shared.trust;
  if (trust.stage == cluster::Trust::Stage::none) return "";
  if (const auto lagging = check_trust_states(survey, shared); !lagging.empty())
    return lagging.front().message + "; " + lagging.front().fix;
  if (trust.has_ended()) return "";
  const auto place = where_key_is(trust.next_signer(), survey, shared);
  if (trust.stage == cluster::Trust::Stage::issuing) {
    return "every member has certificates from the new CA; give the other clients theirs, and then run `etcdboot "
           "certs rotate-ca finish` " +
           place;
  }
  return fmt::format("every member is ready for the next stage; run `etcdboot apply` {}, unless it has a timer", place);
}

Findings describe_trust(const cluster::Survey& survey, const SharedView& shared) {
  auto findings = check_trust_states(survey, shared);
  for (auto& each : findings) each.severity = Severity::warning;
  if (shared.trust.is_rotating()) {
    findings.push_back({ProblemId::rotation, cluster::trust_key,
                        std::string("the CA's rotation is at the stage ") + shared.trust.stage_name(),
                        "see `etcdboot certs rotate-ca status`"});
  }
  if (!shared.trust.list.empty()) append(findings, check_lists_are_not_skipped(survey, shared));
  return findings;
}

Findings check_lists_are_not_skipped(const cluster::Survey& survey, const SharedView& shared) {
  Findings findings;
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    if (report != nullptr && report->trust.splits_client_ports)
      append(findings, check_list_is_not_skipped(health.member.label(), health.version()));
  }
  return findings;
}

}  // namespace etcdboot::phases
