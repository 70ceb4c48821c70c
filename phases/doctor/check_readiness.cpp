#include "phases/doctor/check_readiness.hpp"

#include <fmt/core.h>

#include <set>

#include "lib/pki/authorities.hpp"

namespace etcdboot::phases {
namespace {

// etcd takes a number of hours, a duration, or a number of revisions.
bool keeps_all_history(const member::Spec& member) {
  const auto retention = member.settings().get("auto-compaction-retention", "unknown");
  return text::parse_unsigned(retention) == 0 || text::parse_duration(retention) == 0s;
}

bool is_valid_now(const cluster::Issued& issued, const cluster::Trust& trust, const NodeView& node) {
  return !issued.certificate.has_expired(node.now) && !pki::is_revoked(issued.pem, trust.revoked) &&
         !trust.has_dropped(issued.pem) &&
         pki::is_signed_by(issued.pem, trust.with_new_ca(node.certificates[pki::Role::ca].certificate));
}

}  // namespace

Findings hint_at_members(const cluster::Survey& survey, const std::optional<member::Spec>& own) {
  Findings hints;
  if (const int voters = survey.voters(); voters % 2 == 0) {
    hints.push_back(
        {ProblemId::even_voters, "cluster",
         fmt::format("{} voters survive no more failures than {}, and have one more that can fail", voters, voters - 1),
         "add a member, or remove one"});
  }
  net::Urls urls = own ? own->settings().urls("listen-client-urls") : net::Urls();
  for (const auto& health : survey.members) {
    append(urls, health.member.client_urls);
    append(urls, health.member.peer_urls);
  }
  std::erase_if(urls, [](const net::Url& url) { return url.is_secure() || url.is_loopback() || url.is_unix(); });
  if (!urls.empty()) {
    hints.push_back({ProblemId::plain_http, "cluster",
                     "whoever can reach " + text::join(text::distinct(net::to_strings(urls)), ", ") +
                         " needs no certificate, and nothing sent there is encrypted",
                     "give those members https URLs, one at a time, with `etcdboot apply --etcd-arg`"});
  }
  return hints;
}

Findings hint_at_backups(const SharedView& shared) {
  if (shared.backup && !shared.backup->recipients.empty()) return {};
  if (shared.backup) {
    return {{ProblemId::no_recipients, shared.backup->to,
             "the backups are not encrypted, and so lack the CA's key, without which a restore shuts every client out",
             "add a public key from `age-keygen` to etcd.local.backup.recipients; or keep a copy of ca.crt and ca.key "
             "yourself"}};
  }
  return {
      {ProblemId::no_backups, "cluster", "no backups are kept, so the members' disks hold the only copies",
       "name a folder or s3://BUCKET/PREFIX as etcd.local.backup.to, and run `etcdboot config upload --config FILE`"}};
}

Findings hint_at_upkeep(const member::Spec& own, const UpkeepView& upkeep) {
  Findings hints;
  const bool has_passes = upkeep.passes == Passes::by_timer_or_cron;
  if (!has_passes) {
    auto& hint =
        hints.emplace_back(ProblemId::no_timer, own.name(),
                           "no timer runs on this node, so its certificates are not renewed, and it saves no backups",
                           upkeep.passes == Passes::no_systemd ? upkeep.cron_advice : "turn the timer on");
    if (upkeep.passes == Passes::timer_is_off) hint.command = "etcdboot timer enable";
    if (upkeep.passes == Passes::timer_is_masked)
      hint.command = ShellCommand("systemctl unmask etcdboot-maintain.timer etcdboot-maintain.service")
                         .then("etcdboot timer enable");
  }
  if (upkeep.has_api_server_compacted) return hints;
  if (keeps_all_history(own)) {
    hints.push_back({ProblemId::no_compaction, "cluster",
                     "auto-compaction-retention is 0, so history grows until the quota stops all writes",
                     "drop that flag, and the timers compact; or give it a period, such as 8h"});
  } else if (!has_passes && !sets_retention(own)) {
    hints.push_back(
        {ProblemId::no_compaction, "cluster",
         "unless another node has a timer, nothing compacts, and history grows until the quota stops all writes",
         "run the timer here; or give etcd an auto-compaction-retention, such as 8h"});
  }
  return hints;
}

Findings hint_at_former_members(const cluster::Survey& survey, const SharedView& shared, const NodeView& node,
                                const cluster::IssuedList& issued) {
  Strings names;
  Strings untold;
  Strings serials;
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    names.push_back(health.member.name);
    if (report == nullptr || report->trust.serials.empty()) untold.push_back(health.member.name);
    if (report != nullptr) append(serials, report->trust.serials);
  }
  // A renewal keeps the key, so an earlier certificate for a key that is in use has not left the member.
  std::set<std::string> keys_in_use;
  for (const auto& each : issued) {
    if (contains(serials, each.certificate.serial)) keys_in_use.insert(each.certificate.public_key);
  }
  std::map<std::string, Strings> left;
  for (const auto& each : issued) {
    if (each.kind != "client" && each.role != "ticket" && !contains(untold, each.name) &&
        !keys_in_use.contains(each.certificate.public_key) && is_valid_now(each, shared.trust, node))
      left[each.name].push_back(each.certificate.serial);
  }
  Findings hints;
  for (const auto& [name, own_serials] : left) {
    ShellCommand revoke = "etcdboot certs revoke";
    for (const auto& word : contains(names, name) ? own_serials : Strings{name}) revoke = revoke.with(word);
    hints.push_back(
        {ProblemId::former_members, name,
         "certificates for " + name + " that no member uses are still valid, and allow reading and writing every key",
         "unless that machine is wiped or is yet to join, run " + revoke.in_backticks() + " where the CA key is"});
  }
  return hints;
}

}  // namespace etcdboot::phases
