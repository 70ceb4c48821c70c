#include "phases/adopt/check.hpp"

#include "lib/cluster/trust.hpp"
#include "lib/render/image.hpp"
#include "lib/supervisor/foreign/guard.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/versions.hpp"

namespace etcdboot::phases {
namespace {

constexpr const char* move_by_snapshot =
    "to move its data to etcdboot all the same, save a snapshot, and restore that on another host";

Finding cannot_adopt(const OtherEtcd& other, const std::string& cause, const std::string& fix) {
  return {ProblemId::not_adoptable, other.label(), other.label() + " cannot be adopted: " + cause, fix};
}

Finding describe_keeper(const OtherEtcd& other, const std::string& keeper) {
  const bool is_engine = contains(Strings{"Docker", "Podman", "a container"}, keeper);
  return cannot_adopt(other,
                      is_engine ? "it runs in " + keeper + ", and not from a binary of the host's"
                                : keeper + " owns that member, and would start it again",
                      is_engine ? "have its tool run it on the host first, as kubespray does with "
                                  "etcd_deployment_type: host"
                                : std::string("leave it to ") + keeper + "; " + move_by_snapshot);
}

// The process of an engine's bridged network is not seen from here.
Finding describe_no_process(const OtherEtcd& other, const OtherService& service) {
  if (!service.exists) return cannot_adopt(other, "systemd has no such service", "see `systemctl list-units 'etcd*'`");
  for (const auto& [mark, keeper] : {std::pair{"docker", "Docker"}, {"podman", "Podman"}}) {
    if (text::has(service.command, mark)) return describe_keeper(other, keeper);
  }
  if (service.is_active)
    return cannot_adopt(
        other, "it is active, and no etcd member runs in it on this host's network",
        "run this as root, and see " + ShellCommand("systemctl status").with(other.service).in_backticks());
  return {ProblemId::member_down, other.service,
          other.service + " is not running, and its settings are read from the running process",
          "run " + ShellCommand("systemctl start").with(other.service).in_backticks() + ", and then this again"};
}

bool makes_own_certificate(const flags::Settings& settings, const std::string& side, const char* listen_flag) {
  return settings.is_on(side + "auto-tls") && !settings.has(side + "cert-file") &&
         std::ranges::any_of(settings.urls(listen_flag), &net::Url::is_secure);
}

}  // namespace

ChosenEtcd choose_other_etcd(const std::vector<OtherEtcd>& others, const std::string& service) {
  const auto wanted = service.empty() || service.ends_with(".service") ? service : service + ".service";
  const auto* found =
      first_where(others, [&](const OtherEtcd& each) { return wanted.empty() || each.service == wanted; });
  ChosenEtcd chosen{found != nullptr ? *found
                                     : OtherEtcd{.service = wanted.empty() ? supervisor::usual_service : wanted}};
  if (others.size() < 2) return chosen;
  Strings labels;
  for (const auto& each : others) labels.push_back(each.label());
  chosen.findings.push_back(
      {ProblemId::second_etcd, wanted.empty() ? Severity::guard : Severity::check, "host",
       "this host runs more than one etcd, and a node has one member: " + text::join(labels, ", "),
       "stop the other; or, to leave it as it is, name the one to adopt with --unit, and pass "
       "--ignore-preflight-errors=SecondEtcd"});
  return chosen;
}

Findings check_service(const OtherEtcd& other, const OtherService& service, const Strings& newer_files) {
  const auto& process = other.process;
  if (!other.keeper.empty()) return {describe_keeper(other, other.keeper)};
  if (!other.runs()) return {describe_no_process(other, service)};
  const bool is_its_own = service.main_process == process.id ||
                          (service.main_process == process.parent && text::has(other.service, "etcd"));
  if (other.service.empty() || !is_its_own) {
    return {cannot_adopt(other, "that etcd has no systemd service of its own, which could be stopped and started again",
                         "run it from a unit first, with etcd as the unit's main process")};
  }
  Findings findings;
  if (!service.bound.empty())
    findings.push_back(cannot_adopt(other, text::join(service.bound, ", ") + " would stop with it, by BindsTo",
                                    "write Wants and After in its place"));
  const auto restart = "restart it, so that it runs as its files say, if the other members are healthy: " +
                       ShellCommand("systemctl restart").with(other.service).in_backticks();
  for (const auto& file : newer_files) {
    // The others only decide whether the way back leads to the same settings.
    const bool is_read = file == process.program || file == other.config_file;
    findings.push_back({ProblemId::newer_file, is_read ? Severity::guard : Severity::check, file,
                        file + " is newer than the process of " + other.service + ", or is gone", restart});
  }
  if (!other.config_fault.empty() && findings.empty())
    findings.push_back(cannot_adopt(other, other.config_fault, "correct that file, and " + restart));
  return findings;
}

Findings check_settings(const OtherEtcd& other, const flags::Release& release, int holder) {
  if (!release) return {cannot_adopt(other, other.process.program + " does not tell its version", move_by_snapshot)};
  if (!check_live_changes(release).empty())
    return {cannot_adopt(other, "it is etcd " + release->str() + ", and a live cluster is changed only from 3.4 on",
                         "upgrade it to 3.4 with the tool that runs it")};
  const auto member = other.as_member(release);
  const auto& settings = member.settings();
  const auto then_restart = "; then restart " + other.service;
  Findings findings;
  if (makes_own_certificate(settings, "", "listen-client-urls") ||
      makes_own_certificate(settings, "peer-", "listen-peer-urls"))
    findings.push_back(cannot_adopt(other, "it uses auto-TLS, so its members have no CA by which to know each other",
                                    "give the members certificates from one CA" + then_restart));
  if (settings.has("force-new-cluster"))
    findings.push_back(cannot_adopt(other,
                                    "it runs with force-new-cluster, which drops the other members at each start",
                                    "take that out of its settings" + then_restart));
  if (settings.has("proxy"))
    return {cannot_adopt(other, "it is a proxy, and no member", "adopt the members themselves")};
  for (const auto& loss : other.flags(release).losses)
    findings.push_back(cannot_adopt(other, loss, "take that out" + then_restart));
  if (holder != other.process.id)
    findings.push_back(cannot_adopt(other, "the database that it has open is not the one in " + member.data_dir(),
                                    "put the data back there; until then, do not restart it"));
  return findings;
}

Findings check_is_voter(const cluster::MemberHealth* own, const std::string& name) {
  if (own == nullptr)
    return {{ProblemId::not_a_member, name, name + " is not in the cluster's member list", "see `etcdboot status`"}};
  if (!own->is_healthy())
    return {{ProblemId::member_down, name, name + " is not healthy: " + own->fault, "see `etcdboot doctor`"}};
  if (own->is_voter()) return {};
  return {{ProblemId::not_adoptable, name, name + " is a learner", "promote it with etcdctl first"}};
}

// Whoever can write a key in etcd could otherwise have a config of their own signed, and so run programs as root.
Finding needs_invite(const etcd::Member& own) {
  const auto invite =
      ShellCommand("etcdboot invite").with(own.name).with(own.peer_urls.at(0).host).with("--file").with("F");
  return {ProblemId::needs_invite, own.name,
          "another member is adopted already, and this host does not have the CA that it has made",
          "there, run " + invite.in_backticks() + "; then copy F here, and run `etcdboot adopt --invite F`"};
}

Findings check_way_back(const NodeView& node, const member::Spec& former, const OtherService& service,
                        const flags::Release& release) {
  const auto& member = node.require_member();
  const auto& name = node.state.former.service;
  const auto present = render::release_of(member.image());
  const auto parts = node.format->other_differences(former, member);
  Strings causes;
  if (!service.exists) causes.emplace_back("systemd no longer has that service");
  if (!release || !present || release->minor != present->minor)
    causes.push_back("its binary " + former.program() + (release ? " is etcd " + release->str() : " does not run") +
                     ", and the member runs " + member.image());
  if (!former.has_same_data(member)) causes.emplace_back("the data has moved");
  if (std::ranges::count(parts, "User", &member::PartChange::name) != 0) causes.emplace_back("the user has changed");
  if (!net::same_urls(former.peer_urls(), member.peer_urls()) ||
      !net::same_urls(former.client_urls(), member.client_urls()))
    causes.emplace_back("the member's URLs have changed");
  if (cluster::own_trust(node.certificates).order != 0)
    causes.emplace_back("it knows nothing of the certificates that were revoked, or of a new CA");
  Findings findings;
  for (const auto& cause : causes) {
    findings.push_back({ProblemId::not_returnable, name, name + " cannot have this member back: " + cause,
                        "keep the member here; or run `etcdboot reset`, and have the other tool add it anew"});
  }
  return findings;
}

Strings hazards_of(const member::Spec& former, const std::string& service) {
  const auto folder = path::parent(former.host_path_of("cert-file"));
  const auto& binary = former.program();
  Strings hazards{"from the adoption on, " + service +
                  " cannot start, also if it is written anew or enabled; its files stay, and what "
                  "is changed in them no longer reaches etcd"};
  if (folder == "/etc/ssl/etcd/ssl") {
    hazards.push_back("kubespray would still replace " + binary +
                      ", and add any inventory host that is no member; its reset.yml deletes the data");
  } else if (folder == "/etc/etcd/pki" || binary == "/opt/bin/etcd") {
    hazards.emplace_back("`etcdadm init` and `etcdadm reset` would still delete /var/lib/etcd, so remove etcdadm");
  } else if (binary == "/usr/bin/etcd") {
    hazards.push_back("an upgrade of the package would still replace " + binary +
                      ", its removal deletes that, and `apt purge etcd-server` deletes all of /var/lib/etcd");
  } else {
    hazards.push_back("the tool that has set it up could still replace " + binary + ", or delete " + former.data_dir());
  }
  return hazards;
}

}  // namespace etcdboot::phases
