// `certs check-expiration` and `certs renew`.
#include <fmt/core.h>

#include "lib/pki/issue.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"
#include "phases/commands.hpp"
#include "phases/common/certificates.hpp"
#include "phases/common/layer.hpp"
#include "phases/common/local.hpp"

namespace etcdboot::phases {
namespace {

using doc::Value;
using pki::Role;

Duration warning_period(const std::string& typed) {
  const auto days = typed.ends_with('d') ? text::parse_unsigned(typed.substr(0, typed.size() - 1)) : std::nullopt;
  const auto period = typed.empty()             ? 0s
                      : days && *days < 100'000 ? 24h * static_cast<int>(*days)
                                                : text::parse_duration(typed).value_or(-1s);
  if (period < 0s)
    throw Error(Exit::invalid, "--warn-within " + text::quote(typed) + " is not a duration", "write it as 30d or 720h");
  return period;
}

struct Found {
  Local local;
  pki::Needs needs;
};

Found find_certificates(Run& run) {
  auto given = read_documents(run);
  auto inputs = inputs_of(node::load_state(run.files));
  given.add_to(inputs);
  auto needs = render::read_needs(inputs, given.diagnostics);
  run.settle(given.diagnostics);
  auto local = inspect_node(run, needs.directory);
  if (!run.options.cert_dir.empty())
    local.certificates = pki::load(run.files, local.certificates_dir = needs.directory);
  needs.directory = local.certificates_dir;
  if (local.certificates == pki::Bundle())
    throw Error("there are no etcd certificates in " + needs.directory, "name their folder with --cert-dir");
  return {std::move(local), std::move(needs)};
}

Report expiry_report(const pki::Bundle& bundle, const std::string& directory, Duration period) {
  Report report{Value::map({{"certificates", Value::list()}, {"caKeyPresent", !bundle[Role::ca].key.empty()}})};
  for (const auto& each : pki::roles) {
    auto item =
        Value::map({{"name", each.name}, {"path", pki::certificate_path(directory, each.role)}, {"status", "missing"}});
    if (const auto certificate = pki::Certificate::parse(bundle[each.role].certificate)) {
      const auto left = certificate->not_after - std::time(nullptr);
      item.slot("expires") = text::format_time(certificate->not_after);
      item.slot("secondsLeft") = left;
      item.slot("status") = left < 0 ? "expired" : left < period / 1s ? "expiring" : "ok";
    }
    if (item["status"].str() != "ok") report.status = Exit::failed;
    report.data.slot("certificates").push(std::move(item));
  }
  return report;
}

std::vector<Role> roles_named(const Strings& words) {
  std::vector<Role> chosen;
  Strings names;
  for (const auto& each : pki::roles) {
    if (each.role == Role::ca) continue;
    names.emplace_back(each.name);
    if (words.empty() || contains(words, "all") || contains(words, each.name)) chosen.push_back(each.role);
  }
  for (const auto& word : words) {
    if (word != "all" && !contains(names, word))
      throw Error(Exit::invalid, text::quote(word) + " is not a certificate that can be renewed",
                  "name all, or some of " + text::join(names, ", "));
  }
  return chosen;
}

// The key stays, so that one rename renews the pair.
pki::Bundle renewed_with_ca_key(const Found& found, const std::vector<Role>& chosen) {
  const auto& have = found.local.certificates;
  const auto& ca = have[Role::ca];
  if (!pki::key_matches(ca)) {
    throw Error(Exit::preflight, "the CA key " + pki::key_path(found.needs.directory, Role::ca) + " is not here",
                "on a node that has it, run `etcdboot invite` with this node's name and addresses; then pass the file "
                "with --invite");
  }
  if (pki::Certificate::parse(ca.certificate).value_or(pki::Certificate()).has_expired())
    throw Error(Exit::preflight, "the CA has expired, so nothing that it signs would be valid",
                "check this host's clock; etcdboot never replaces a CA");
  pki::Bundle renewed;
  for (const auto role : chosen) {
    if (!pki::key_matches(have[role]) || !pki::is_signed_by(have[role].certificate, ca.certificate)) {
      throw Error(Exit::preflight,
                  pki::certificate_path(found.needs.directory, role) + " is missing, or does not fit its key or the CA",
                  "`etcdboot apply` or `etcdboot init phase certs all` makes a new one");
    }
    renewed[role] = {pki::renew(have[role].certificate, ca, found.needs.validity), have[role].key};
  }
  return renewed;
}

pki::Bundle renewed_from_invite(const Run& run, const Found& found, const std::vector<Role>& chosen) {
  const auto invite = read_invite(run);
  const auto& have = found.local.certificates;
  const auto offered = take_over(have, invite.certificates, found.needs.directory);
  pki::Bundle renewed;
  for (const auto role : chosen) {
    const auto old = pki::Certificate::parse(have[role].certificate).value_or(pki::Certificate());
    const auto fresh = pki::Certificate::parse(offered[role].certificate).value_or(pki::Certificate());
    auto lost = old.sans;
    std::erase_if(lost, [&](const std::string& san) { return fresh.covers(san); });
    if (!lost.empty() && !run.options.force) {
      throw Error(Exit::preflight,
                  fmt::format("the invite is for {}, and its {} lacks this node's SAN {}", invite.name,
                              pki::info(role).name, text::join(lost, ", ")),
                  "make the invite with this node's name, and those among its addresses; or pass --force to drop them");
    }
    renewed[role] = offered[role];
  }
  return renewed;
}

}  // namespace

Report check_expiration(Run& run) {
  const auto period = warning_period(run.options.warn_within);
  const auto found = find_certificates(run);
  return expiry_report(found.local.certificates, found.needs.directory, period);
}

Report renew_certificates(Run& run) {
  const auto chosen = roles_named(run.options.words);
  if (!run.options.dry_run && host::is_root()) run.begin_changes();
  const auto found = find_certificates(run);
  const auto renewed =
      run.options.invite.empty() ? renewed_with_ca_key(found, chosen) : renewed_from_invite(run, found, chosen);
  auto after = found.local.certificates;
  if (!run.options.dry_run) pki::save(run.files, found.needs.directory, renewed);
  for (const auto role : chosen) {
    after[role] = renewed[role];
    run.say((run.options.dry_run ? "would renew " : "renewed ") + pki::certificate_path(found.needs.directory, role));
  }
  if (!run.options.dry_run) run.say("etcd reads them anew for each connection, and needs no restart");
  if (!run.options.invite.empty() && !run.options.dry_run)
    run.note("delete " + run.options.invite + " now: it is an administrator's credential");
  return {expiry_report(after, found.needs.directory, 0s).data};
}

}  // namespace etcdboot::phases
