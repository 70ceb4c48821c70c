#include "phases/checks/host.hpp"

#include <fmt/core.h>

#include "lib/pki/store.hpp"
#include "lib/pki/validity.hpp"
#include "lib/render/allowed_names.hpp"
#include "lib/render/image.hpp"
#include "phases/checks/loadable.hpp"

namespace etcdboot::phases {
namespace {

std::string addresses_to_string(const net::Resolved& resolved) {
  Strings addresses;
  for (const auto& ip : resolved.addresses) addresses.push_back(ip.str());
  return text::join(addresses, ", ");
}

// The advertised names lead here, and the names of `peers` elsewhere.
Findings check_names(const net::Names& names, const member::Spec& member, const flags::Machine& machine,
                     const net::Urls& peers) {
  Findings findings;
  const auto fail = [&](const std::string& name, const std::string& message, const char* fix) {
    add_once(findings, {ProblemId::dns, name, message, fix});
  };
  for (const auto& [name, answer] : names.answers) {
    if (!answer.addresses.empty()) continue;
    fail(name, fmt::format("this host cannot resolve {}: {}", name, answer.fault),
         answer.is_unknown
             ? "check that this host's DNS server answers; etcd starts before cluster DNS does"
             : "add it to the host's DNS or /etc/hosts, or use an address; etcd starts before cluster DNS does");
  }
  const auto peer_urls = own_peer_urls(member);
  auto own = peer_urls;
  append(own, member.client_urls());
  // Behind NAT a name leads to an address that is advertised and not local.
  const auto is_here = [&](const net::Ip& ip) {
    return machine.has(ip) || ip.is_loopback() ||
           first_where(own, [&](const net::Url& url) { return url.ip() == ip; }) != nullptr;
  };
  for (const auto& url : own) {
    const auto found = names[url.host];
    if (url.ip() || found.addresses.empty() || std::any_of(found.addresses.begin(), found.addresses.end(), is_here))
      continue;
    fail(url.host,
         fmt::format("this node advertises {}, which leads to another machine: {}", url.host,
                     addresses_to_string(found)),
         "correct the name or its record; behind NAT, pass --ignore-preflight-errors=DNS");
  }
  for (const auto& url : peers) {
    const auto found = names[url.host];
    const bool shares_port =
        first_where(peer_urls, [&](const net::Url& each) { return each.port == url.port; }) != nullptr;
    const bool leads_here =
        !found.addresses.empty() && std::all_of(found.addresses.begin(), found.addresses.end(), is_here);
    if (url.ip() || contains(own, url) || !shares_port || !leads_here) continue;
    fail(
        url.host,
        fmt::format("{} is another member's name, and leads to this machine: {}", url.host, addresses_to_string(found)),
        "correct the DNS record of that name");
  }
  return findings;
}

Findings check_folder(const HostView::Folder& folder, std::uint64_t database_bytes) {
  if (!folder.write_fault.empty()) {
    return {{ProblemId::disk_writable, folder.path,
             "cannot write in " + folder.path + ": " + text::lower(folder.write_fault),
             "mount it writable, with room to spare"}};
  }
  const auto needed = (folder.holds_database ? database_bytes : 0) + (folder.holds_wal ? host::room_for_wal : 0);
  if (folder.free >= needed) return {};
  return {{ProblemId::disk_space, folder.path,
           fmt::format("{} has {} free, and etcd needs {}", folder.path, text::format_size(folder.free),
                       text::format_size(needed)),
           "free some space there"}};
}

constexpr const char* advice_on_peer_names =
    "list every member in peer-cert-allowed-cn, where a member's common name is its node name; or put one name into "
    "peerCertSANs for all, and into peer-cert-allowed-hostname";

using FileContents = std::map<std::string, std::optional<std::string>>;

Findings check_allowed_names(const member::Spec& member, FileContents& contents) {
  Findings findings;
  // Past founding, handshakes with the real peers decide, and a member need not allow its own name.
  const auto severity = member.may_found() ? Severity::check : Severity::warning;
  for (const auto* flag : {"peer-cert-file", "peer-client-cert-file"}) {
    const auto path = member.host_path_of(flag);
    const auto fault = render::name_fault(member, render::Port::peer, contents[path].value_or(""));
    if (fault.empty()) continue;
    add_once(findings,
             {ProblemId::allowed_names, severity, path,
              fmt::format("members with these flags would refuse {}: {}", path, fault), advice_on_peer_names});
  }
  const auto authority = contents[member.host_path_of("trusted-ca-file")].value_or("");
  for (const auto role : {pki::Role::healthcheck_client, pki::Role::apiserver_client}) {
    const auto path = pki::certificate_path(member.certificates_dir(), role);
    const auto certificate = contents[path].value_or("");
    const auto fault = render::name_fault(member, render::Port::client, certificate);
    if (fault.empty() || !pki::is_signed_by(certificate, authority)) continue;
    findings.push_back({ProblemId::allowed_names, path, fmt::format("etcd would refuse {}: {}", path, fault),
                        "remove the flag; or put a certificate with that SAN there, which renewal then keeps"});
  }
  return findings;
}

}  // namespace

Findings check_host(const HostView& host, const member::Spec& member, const flags::Machine& machine,
                    const net::Urls& peers, std::uint64_t database_bytes) {
  auto findings = check_names(host.names, member, machine, peers);
  append(findings, host.supervisor);
  append(findings, check_mounted(host.missing_mounts));
  for (const auto& port : host.busy_ports) {
    if (port.lacks_address) {
      add_once(findings, {ProblemId::missing_address, port.url.host,
                          "etcd is to listen on " + port.url.host + ", and this host has no such address",
                          "give the host that address; or name one that it has with --advertise-address, as in "
                          "`etcdboot apply --advertise-address ADDRESS`"});
      continue;
    }
    findings.push_back(
        {ProblemId::port, port.url.host_port(),
         fmt::format("etcd cannot listen on {} ({}): {}", port.url.host_port(), port.flag, text::lower(port.fault)),
         "stop the program that uses the port, or choose another port"});
    findings.back().id_suffix = std::to_string(port.url.port);
  }
  for (const auto& folder : host.folders) append(findings, check_folder(folder, database_bytes));
  return findings;
}

Findings check_mounted(const Strings& missing_mounts) {
  if (missing_mounts.empty()) return {};
  const auto folders = text::join(missing_mounts, ", ");
  return {{ProblemId::data_mount, folders,
           "the data lies in " + folders + ", which /etc/fstab or a mount unit names, and which is not mounted",
           "attach and mount the volume, or remove that entry"}};
}

Findings check_no_data_below(const Strings& others_below) {
  Findings findings;
  for (const auto& folder : others_below) {
    findings.push_back(
        {ProblemId::data_below, folder,
         folder + " holds the data of another etcd, and this would found an empty cluster beside it",
         "if that data is to be served, save a snapshot of it and restore that; if not, move it away, or "
         "choose another dataDir"});
  }
  return findings;
}

Findings check_no_data(const DataView& data) {
  if (!data.exists) return {};
  const auto& identity = data.wal.identity;
  const auto whose = identity.member_id == 0
                         ? "etcd data"
                         : fmt::format("the data of member {} of cluster {}", etcd::to_string(identity.member_id),
                                       etcd::to_string(identity.cluster_id));
  Finding taken{ProblemId::dir_available, data.directory, data.directory + " already holds " + whose,
                std::string(data.wal.may_hold_history() ? "`etcdboot up` resumes that member here; or " : "") +
                    "`etcdboot reset --local` sets the data aside, and erases nothing; or choose another dataDir"};
  taken.id_suffix = text::replace_all(data.directory, "/", "-");
  return {taken};
}

Findings check_same_data(const member::Spec& old, const DataView& before, const DataView& after) {
  if (before.directory.empty() || (before.directory == after.directory && before.wal_dir == after.wal_dir)) return {};
  const auto member = before.wal.identity.member_id;
  const bool has_nothing_to_lose = before.wal.kind == etcd::Wal::Kind::none && old.may_found();
  // A copy that was made while etcd runs lacks the writes since.
  const bool has_moved = !before.is_open.is_yes() && after.wal.kind == etcd::Wal::Kind::written && after.has_database &&
                         (member == 0 || after.wal.identity.member_id == member);
  if (has_nothing_to_lose || has_moved) return {};
  return {{ProblemId::data_left_behind, before.directory,
           "this member's data is in " + before.directory + " and its WAL in " + before.wal_dir +
               "; the new data-dir or wal-dir would start it empty, or from a stale copy",
           "keep the old setting; or run `etcdboot member stop`, move the data, and run `etcdboot apply` with the new "
           "one; or reset and join again"}};
}

Findings check_clock(const pki::Bundle& certificates, std::time_t now) {
  Findings findings;
  for (const auto& each : pki::roles) {
    const auto validity = pki::validity_of(certificates, each.role);
    if (!validity || validity->starts <= now) continue;
    findings.push_back({ProblemId::clock, each.name,
                        fmt::format("this host's clock shows {}, and the certificate {} is valid only from {}",
                                    text::format_time(now), each.name, text::format_time(validity->starts)),
                        std::string("set the clock right, here or where the certificate was made") +
                            (each.role == pki::Role::ca ? "" : "; on a member, then run `etcdboot certs renew`")});
  }
  return findings;
}

Findings check_certificates(const HostView& host, const member::Spec& member, const pki::Bundle& certificates,
                            std::time_t now) {
  auto findings = check_clock(certificates, now);
  auto contents = host.flag_files;
  for (const auto& each : pki::roles) {
    contents[pki::certificate_path(member.certificates_dir(), each.role)] = certificates[each.role].certificate;
    contents[pki::key_path(member.certificates_dir(), each.role)] = certificates[each.role].key;
  }
  if (!certificates.revocations.empty())
    contents[pki::revocations_path(member.certificates_dir())] = certificates.revocations;
  for (const auto& flag : member::file_flags()) {
    const auto path = member.host_path_of(flag);
    if (path.empty()) continue;
    if (const auto& content = contents[path]) {
      const auto leaf = contents[member.host_path_of(flag.starts_with("peer-") ? "peer-cert-file" : "cert-file")];
      for (const auto& each : check_loadable(path, *content, leaf.value_or(""), render::release_of(member.image())))
        add_once(findings, each);
      continue;
    }
    findings.push_back({ProblemId::certificate_files, path, fmt::format("{} names {}, which is not there", flag, path),
                        "put the file there, or remove the flag"});
  }
  for (const std::string side : {"", "client-", "peer-", "peer-client-"}) {
    const pki::Pair pair{contents[member.host_path_of(side + "cert-file")].value_or(""),
                         contents[member.host_path_of(side + "key-file")].value_or("")};
    if (pair.certificate.empty() || pair.key.empty() || pki::key_matches(pair)) continue;
    findings.push_back({ProblemId::certificate_files, side + "key-file",
                        fmt::format("{0}key-file is not the key of {0}cert-file", side), "set both to one pair"});
  }
  append(findings, check_allowed_names(member, contents));
  return findings;
}

Findings check_peers(const std::vector<PeerView>& peers) {
  Findings findings;
  for (const auto& peer : peers) {
    const auto& answer = peer.answer;
    const auto url = answer.url.str();
    if (peer.uncovered_source) {
      const auto source = peer.uncovered_source->str();
      findings.push_back(
          {ProblemId::peer_source_address, url,
           fmt::format("this node reaches {} from {}, which is not in its peer certificate, so etcd refuses it [T11]",
                       url, source),
           "add " + source + " to peerCertSANs, or to the addresses of this node's invite"});
    } else if (!answer.fault.empty()) {
      findings.push_back(
          {ProblemId::peer_reachable, url, fmt::format("no fresh connection to the peer {}: {}", url, answer.fault),
           answer.is_refusal
               ? "run `etcdboot certs check-expiration` there and here, and renew what has expired; a member takes "
                 "only the CAs that ca.crt had when it started, and the names that its peer-cert-allowed flags list"
               : "check that the member runs, and that its peer port is open to this node; if it has moved, run "
                 "`etcdboot apply` there"});
    }
  }
  return findings;
}

Findings check_peers(const std::vector<PeerView>& peers, const member::Spec& member) {
  auto findings = check_peers(peers);
  for (const auto& peer : peers) {
    const auto url = peer.answer.url.str();
    const auto fault = render::name_fault(member, render::Port::peer, peer.answer.certificate);
    if (fault.empty()) continue;
    findings.push_back({ProblemId::allowed_names, url,
                        fmt::format("this member would refuse the certificate of the peer {}: {}", url, fault),
                        advice_on_peer_names});
  }
  return findings;
}

}  // namespace etcdboot::phases
