#include "phases/doctor/check_node.hpp"

#include <fmt/core.h>

#include "lib/certs/renewal.hpp"
#include "lib/cluster/trust.hpp"
#include "lib/etcd/log.hpp"
#include "lib/pki/chain.hpp"
#include "lib/pki/store.hpp"
#include "lib/pki/validity.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/loopback.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {
namespace {

using etcd::ExitCause;

/// A fix and its command.
struct Remedy {
  std::string fix;
  ShellCommand command = {};
};

ShellCommand rejoin_command(const NodeView& node, const cluster::Survey& survey) {
  const auto endpoints = survey.endpoints(node.identity.member_id);
  if (endpoints.empty()) return {};
  return ShellCommand("etcdboot join").with(endpoints.front().str()).with("--replace");
}

// Whether the cluster has no other voter, as far as this node has ever heard.
bool has_no_others(const NodeView& node, const cluster::Survey& survey) {
  return survey.voters(node.identity.member_id) == 0 &&
         (!survey.is_guessed() || (node.state.peer_urls.empty() && node.last_seen.others.empty()));
}

enum class Database { lost, usable };

Remedy remedy_for_lost_data(const NodeView& node, const cluster::Survey& survey, Database database) {
  if (auto rejoin = rejoin_command(node, survey); !rejoin.empty())
    return {"the others have the data, so join them again; the data here is set aside", std::move(rejoin)};
  if (!has_no_others(node, survey))
    return {
        "bring the other members back, and run this again; if they are lost too, see `etcdboot recover` and `etcdboot "
        "snapshot restore`"};
  if (database == Database::usable)
    return {"recover from the database alone, which may lack the very last writes", "etcdboot recover"};
  const auto backup = backup_settings_in(node.state.stored_config);
  if (!backup) return {"no other member has the data; run `etcdboot snapshot restore FILE`"};
  if (!backup->recipients.empty())
    return {"no other member has the data; run `etcdboot snapshot restore latest --identity FILE`"};
  return {"no other member has the data, so restore a snapshot; the writes since the last backup are lost",
          "etcdboot snapshot restore latest"};
}

/// What a fatal line means, where the data is not to blame.
struct Meaning {
  const char* cause;
  Remedy remedy;
};

Meaning meaning_of(ExitCause blame) {
  const auto* start = "etcdboot apply";
  switch (blame) {
    case ExitCause::port:
      return {"another program has its port", {"stop that program, and etcd starts by itself"}};
    case ExitCause::address:
      return {"this host lacked its address", {"once the host has that address, start it", start}};
    case ExitCause::flag:
      return {"it refuses one of its flags",
              {"render the member again from the config, which drops any edit by hand", start}};
    case ExitCause::file:
      return {"it cannot use a certificate or a folder",
              {"give etcd its files again; a folder must be mounted writable", start}};
    case ExitCause::disk_space:
      return {"its disk is full",
              {"free some space there, as in /var/lib/etcdboot/backups, and etcd starts by itself"}};
    case ExitCause::version:
      return {"it is older than its data",
              {"run `etcdboot apply` with a config that names the cluster's version", start}};
    default:
      return {"", {"render the member again from the config, and start it", start}};
  }
}

Finding describe_down(const NodeView& node, const ProcessView& process) {
  const auto name = node.require_member().name();
  if (node.is_stopped()) {
    return {ProblemId::member_down, name, "`etcdboot member stop` has stopped this node's member",
            "once the work on the host is done, start it", "etcdboot member start"};
  }
  if (!node.installed) {
    return {ProblemId::member_down, name, "this node's etcd is not set to run: " + node.absence,
            "put the member back from the config", "etcdboot apply"};
  }
  const auto meaning = meaning_of(etcd::exit_cause_in(process.exit_message));
  const bool loops = process.restarts >= 2;
  return {loops ? ProblemId::crash_loop : ProblemId::member_down, name,
          (loops ? fmt::format("this node's etcd keeps exiting, {} times so far", process.restarts)
                 : "this node's etcd is not running") +
              (*meaning.cause != '\0' ? std::string(", as ") + meaning.cause : "") +
              (process.exit_message.empty() ? "" : "; it last said: " + process.exit_message),
          meaning.remedy.fix, meaning.remedy.command};
}

Findings describe_damage(const NodeView& node, const cluster::Survey& survey, const ProcessView& process) {
  const auto& data = node.data;
  const auto blame = etcd::exit_cause_in(process.exit_message);
  const auto said = process.exit_message.empty() ? "" : "; etcd last said: " + process.exit_message;
  const auto finding = [&](ProblemId id, const std::string& what, Database database = Database::lost) {
    const auto remedy = remedy_for_lost_data(node, survey, database);
    return Findings{{id, Severity::guard, data.directory, what + said, remedy.fix, remedy.command}};
  };

  if (node.is_wiped())
    return finding(ProblemId::wiped_member, "this node has been a member, and its data is gone from " + data.directory);
  if (!process.database_damage.empty() || blame == ExitCause::database)
    return finding(ProblemId::damaged_data, "the database in " + data.directory + " is damaged");
  if (data.wal.kind == etcd::Wal::Kind::damaged || blame == ExitCause::wal)
    return finding(ProblemId::damaged_data, "the write-ahead log in " + data.wal_dir + " is damaged",
                   data.has_database ? Database::usable : Database::lost);
  if (blame == ExitCause::other_data)
    return finding(ProblemId::damaged_data, "the data in " + data.directory + " differs from the other members'");
  if (blame == ExitCause::downgrade)
    return finding(ProblemId::damaged_data,
                   "the data in " + data.directory + " is marked for a downgrade, on which etcd 3.5 never starts");
  if (blame == ExitCause::lost_data)
    return finding(ProblemId::damaged_data,
                   "the data in " + data.directory + " lacks writes that this member has acknowledged");
  return {};
}

Findings describe_refusals(const std::vector<MemberTrust>& members, const std::string& own, const std::string& what) {
  Findings findings;
  for (const auto& each : members) {
    if (!each.accepts.is_no()) continue;
    findings.push_back({ProblemId::untrusted_issuer, each.member,
                        fmt::format("the running etcd of {} refuses {}: {}", each.member, what, each.fault),
                        "etcd reads its CAs only as it starts; see that ca.crt on " + each.member +
                            " has the issuer, and run `etcdboot apply --restart` there",
                        each.member == own ? "etcdboot apply --restart" : ""});
  }
  return findings;
}

Findings describe_expired_certificates(const NodeView& node) {
  Findings findings;
  for (const auto& each : pki::roles) {
    const auto validity = pki::validity_of(node.certificates, each.role);
    if (!validity || validity->expires >= node.now) continue;
    const bool can_renew = validity->expiring_ca.empty() && certs::can_renew_alike(node.certificates, each.role);
    findings.push_back(
        {ProblemId::certificate_ends, Severity::guard, each.name,
         fmt::format("the certificate {} expired on {}", each.name, text::format_time(validity->expires)),
         can_renew ? "renew the certificate"
         : validity->expiring_ca.empty()
             ? "make an invite for this node where the CA key is, and run `etcdboot certs renew --invite FILE`"
             : pki::advice_on_expiring_ca,
         can_renew ? "etcdboot certs renew" : ""});
  }
  return findings;
}

// An address on another network may be one that the other members cannot reach.
std::string address_in_place_of(const std::string& lost, const NodeView& node, const cluster::Survey& survey) {
  const auto old = net::Ip::parse(lost).value_or(net::Ip());
  for (const auto& [name, subnets] : node.facts.interfaces) {
    if (const auto* same = first_where(subnets, [&](const net::Subnet& each) { return each.holds(old); }))
      return same->address.str();
  }
  return has_no_others(node, survey) && node.facts.default_address ? node.facts.default_address->str() : "";
}

}  // namespace

Findings diagnose_member(const NodeView& node, const cluster::Survey& survey, const ProcessView& process) {
  const auto id = node.identity.member_id;
  const auto* own = survey.find(id);
  if (own != nullptr && own->is_healthy()) return {};
  if ((survey.is_confirmed() && own == nullptr && id != 0) ||
      etcd::exit_cause_in(process.exit_message) == ExitCause::removal) {
    return {{ProblemId::not_a_member, etcd::to_string(id),
             "this node's member " + etcd::to_string(id) + " has been removed from the cluster",
             "join again; or run `etcdboot reset --local`, if this node is to stay out", rejoin_command(node, survey)}};
  }
  if (!node.data.is_open.is_no()) return {};
  // Unfinished work may have moved the data, and knows where to.
  auto damage = node.journal ? Findings() : describe_damage(node, survey, process);
  return damage.empty() ? Findings{describe_down(node, process)} : damage;
}

Findings diagnose_files(const NodeView& node, const ProcessView& process) {
  Findings findings;
  for (const auto& damage : node.damage) {
    findings.push_back({ProblemId::damaged_file, node::state_dir, damage,
                        "put that file back from a backup; or move it away, and run `etcdboot apply`"});
  }
  if (process.is_node_busy) {
    findings.push_back({ProblemId::node_busy, node::state_dir, "another etcdboot command is changing this node",
                        "run this again when that command has finished"});
  } else if (node.journal) {
    const auto command = node::command_of(*node.journal);
    // Without its config, nothing can finish a founding that has not written its member.
    const bool can_apply = node.installed || !std::holds_alternative<node::InitRecord>(*node.journal);
    findings.push_back({ProblemId::unfinished, command, "`etcdboot " + command + "` was cut short on this node",
                        std::string("run that command again") +
                            (can_apply ? "; or run `etcdboot apply` to finish or undo it" : ", on every founder"),
                        can_apply ? "etcdboot apply" : ""});
  }
  return findings;
}

Findings diagnose_trust(const NodeView& node, const TrustView& trust) {
  auto findings = describe_expired_certificates(node);
  const auto record = cluster::own_trust(node.certificates);
  append(findings, check_still_accepted(node.certificates, record));
  if (!record.list.empty() && node.certificates.revocations != record.list) {
    const auto path = pki::revocations_path(node.certificates_dir);
    findings.push_back({ProblemId::revocation_list, Severity::guard, path,
                        path + " is not the list in the record of trust; without one that it can read, etcd refuses "
                               "every client and peer",
                        "have the list written again", "etcdboot maintain"});
  }
  // Every member refuses a certificate that is revoked or not valid now, whichever CAs it trusts.
  if (!findings.empty() || !check_clock(node.certificates, node.now).empty()) return findings;

  const auto name = node.require_member().name();
  append(findings, describe_refusals(trust.present, name, "this node's peer certificate"));
  append(findings,
         describe_refusals(trust.next, name, "certificates from the CA key here, so none can be renewed or issued"));
  // A rotation reorders the file with no restart, and notes for itself when one is due.
  for (const auto& path : findings.empty() && !record.is_rotating() ? trust.newer_authorities : Strings()) {
    findings.push_back({ProblemId::trust_not_loaded, path,
                        path + " was written after this node's etcd started, which reads it only then",
                        "if its content has changed, restart the member", "etcdboot apply --restart"});
  }

  const auto shown = pki::Certificate::parse(trust.shown);
  const auto on_disk = pki::Certificate::parse(trust.on_disk);
  if (shown && on_disk && shown->pem != on_disk->pem) {
    findings.push_back({ProblemId::certificate_not_loaded, "etcd-peer",
                        fmt::format("this node's etcd shows a peer certificate that expires on {}, and not the one on "
                                    "disk, which expires on {}; its folder may have been replaced",
                                    text::format_time(shown->not_after), text::format_time(on_disk->not_after)),
                        "restart the member", "etcdboot apply --restart"});
  }
  return findings;
}

Findings diagnose_peer_url(const NodeView& node, const cluster::Survey& survey, const net::Names& names) {
  const auto* own = survey.find_told(node.identity.member_id);
  if (own == nullptr) return {};
  const auto& member = node.require_member();
  if (names.same_peers(own->member.peer_urls, member.peer_urls()).is_no()) {
    return {{ProblemId::stale_peer_url, member.name(),
             fmt::format("this node's member runs at {}, and the cluster lists it at {}; that works only until another "
                         "member stops",
                         net::comma_list(member.peer_urls()), net::comma_list(own->member.peer_urls)),
             "correct the member list", "etcdboot apply"}};
  }
  auto findings = check_listed_peer_urls(own->member);
  for (auto& finding : findings) {
    finding.severity = Severity::warning;  // Loopback only keeps a second member from joining.
    if (const auto& address = node.facts.default_address)
      finding.command = ShellCommand("etcdboot apply --advertise-address").with(address->str());
  }
  return findings;
}

Findings with_commands(Findings findings, const NodeView& node, const cluster::Survey& survey) {
  const bool can_sign = pki::can_sign(node.certificates[pki::Role::ca]);
  // If the CA is not valid yet either, it is this clock that is behind.
  const bool is_ca_valid =
      pki::validity_of(node.certificates, pki::Role::ca).value_or(pki::Validity()).starts <= node.now;
  for (auto& finding : findings) {
    if (finding.id == ProblemId::certificate_files && path::within(finding.subject, node.certificates_dir) && can_sign)
      finding.command = "etcdboot apply";
    const auto* role = first_where(pki::roles, [&](const pki::RoleInfo& each) { return finding.subject == each.name; });
    if (finding.id == ProblemId::clock && role != nullptr && is_ca_valid &&
        certs::can_renew_alike(node.certificates, role->role))
      finding.command = "etcdboot certs renew";
    const auto address =
        finding.id == ProblemId::missing_address ? address_in_place_of(finding.subject, node, survey) : "";
    if (!address.empty() && can_sign)
      finding.command = ShellCommand("etcdboot apply --advertise-address").with(address);
  }
  return findings;
}

}  // namespace etcdboot::phases
