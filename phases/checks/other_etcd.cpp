#include "phases/checks/other_etcd.hpp"

#include "lib/text/path.hpp"

namespace etcdboot::phases {
namespace {

Strings ports_of(const member::Spec& member) {
  Strings ports;
  for (const auto* flag : {"listen-client-urls", "listen-peer-urls"}) {
    for (const auto& url : member.settings().urls(flag)) ports.push_back(std::to_string(url.port));
  }
  return ports;
}

bool is_in_the_way(const member::Spec& other, const member::Spec& member) {
  const auto is_shared = [&](const std::string& flag) {
    return path::within(other.host_path_of(flag), member.certificates_dir());
  };
  const auto ports = ports_of(other);
  return std::ranges::find_first_of(ports, ports_of(member)) != ports.end() ||
         path::within(other.data_dir(), member.data_dir()) || std::ranges::any_of(member::file_flags(), is_shared);
}

}  // namespace

Findings describe_other_etcds(const std::vector<OtherEtcd>& others) {
  Findings findings;
  for (const auto& other : others) {
    const auto name = other.label();
    const std::string fix = !other.keeper.empty()
                                ? "change it through " + other.keeper + ", as `etcdboot adopt` cannot take it over"
                            : other.runs() ? "`etcdboot adopt` takes it over"
                                           : "once it runs, `etcdboot adopt` takes it over, as root";
    findings.push_back(
        {ProblemId::other_etcd, name,
         "this host's etcd is not etcdboot's: it is " + name +
             (other.runs() ? "" : ", which is set to start, and of which this user sees no process"),
         fix + (others.size() > 1 ? "; to ask one of these, pass --endpoints and its certificates" : "")});
  }
  return findings;
}

Findings check_out_of_the_way(std::vector<OtherEtcd> others, const member::Spec& member) {
  std::erase_if(others, [&](const OtherEtcd& other) { return !is_in_the_way(other.as_member(), member); });
  return describe_other_etcds(others);
}

Error beside_other_etcds(const Error& error, const std::vector<OtherEtcd>& others) {
  if (others.empty()) return error;
  auto problems = error.problems();
  // The advice for a node without a member is to found a cluster.
  std::erase_if(problems, [](const Problem& each) {
    return each.id == ProblemId::no_member || each.id == ProblemId::other_etcd;
  });
  const bool is_the_cause = std::ranges::any_of(problems, [](const Problem& each) {
    return each.id == ProblemId::port || each.id == ProblemId::dir_available || each.id == ProblemId::data_below;
  });
  for (const auto& finding : describe_other_etcds(others))
    problems.insert(is_the_cause ? problems.begin() : problems.end(), finding.as_problem());
  return {error.status(), problems};
}

Findings check_other_certificates(const OtherFiles& files, std::time_t now) {
  Findings findings;
  for (const auto& [name, pem] : {std::pair{"server certificate", files.server.certificate},
                                  {"peer certificate", files.peer.certificate},
                                  {"CA", files.client_authority}}) {
    const auto certificate = pki::Certificate::parse(pem);
    if (!certificate || certificate->not_after - now > 30 * 24h / 1s) continue;
    const bool has_expired = certificate->has_expired(now);
    findings.push_back({ProblemId::certificate_ends, has_expired ? Severity::guard : Severity::warning, name,
                        std::string("this member's ") + name + (has_expired ? " expired on " : " expires on ") +
                            text::format_time(certificate->not_after),
                        "renew it with the tool that made it; or, while the cluster serves, run `etcdboot adopt`"});
  }
  return findings;
}

}  // namespace etcdboot::phases
