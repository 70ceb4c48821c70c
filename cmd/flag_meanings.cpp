#include "cmd/flag_meanings.hpp"

#include <array>

namespace etcdboot::cmd {
namespace {

constexpr auto meanings = std::to_array<OwnMeaning>({
    {"config", "config upload", "A file with the ClusterConfiguration; may be repeated, and - is standard input"},
    {"config", "invite", "A file with overrides for the new node, which the invite carries; may be repeated"},
    {"config", "certs check-expiration,certs renew", "A config file that names the certificates' folder and settings"},
    {"config", "snapshot save,snapshot list,snapshot status,snapshot export,keys usage,keys changes,keys restore",
     "A config file that names the backup store; it cannot weaken the stored recipients or retention"},
    {"ca-pin", "snapshot status,snapshot verify,snapshot restore,snapshot export,keys usage,keys changes,keys restore",
     "Trust the CA in the backup store that has this pin, as sha256:HEX"},
    {"config", "snapshot verify", "A config file that names the backup store, or the etcd to try the snapshot with"},
    {"snapshot", "snapshot export", "A file or a name in the backup store, in place of `latest`"},
    {"limit", "keys changes", "How many of the newest revisions to show (default: 200)"},
    {"config", "reset", "A config file that says where the data and certificates are, if the node has no member"},
    {"etcd-arg", "config upload", "An etcd flag for every member; an empty value removes it"},
    {"etcd-arg", "invite", "An etcd flag for the new node, which the invite carries"},
    {"etcd-arg", "apply", "An etcd flag for this member, which the node remembers; an empty value removes it"},
    {"force", "member remove", "Do not ask before the last holder of the CA key goes; it never breaks quorum"},
    {"force", "maintain", "Try a task that has failed again at once"},
    {"skip-phases", "up,adopt,recover,snapshot restore", "With `timer`, the node gets no timer, now or later"},
    {"ignore-preflight-errors", "status,doctor", "Standing faults that are only to be warnings, such as NoKeyHolder"},
    {"force", "certs issue", "Issue a new certificate, whatever the folder holds"},
    {"force", "certs renew", "Renew also if a certificate would lose names"},
    {"timeout", "rollout wait", "How long the rollout may go without progress (default: 10m)"},
    {"timeout", "timer enable", "How long a wait of a pass may go without progress (default: 2m)"},
    {"skip-phases", "join", "Phases to leave out, by the names that `join phase --help` lists"},
    {"ca-cert", "adopt", "The cluster's CA, if the flags do not name it and it does not lie beside their files"},
    {"ca-key", "adopt", "The CA's key, if it does not lie beside those files"},
    {"cert-dir", "adopt", "Where this node is to keep its certificates (default: /etc/kubernetes/pki)"},
    {"etcd-arg", "adopt", "An etcd flag in place of one that cannot be kept; an empty value removes it"},
    {"invite", "adopt", "Take certificates from this invite, as each member after the first must over plain HTTP"},
    {"endpoints", "env", "The members for etcdctl to ask (default: this node's)"},
    {"invite", "join", "Find the cluster by this invite, and take its certificates and overrides; - is standard input"},
    {"invite", "up", "Join by this invite, on a node that has no CA key"},
    {"invite", "apply,recover,snapshot restore",
     "Take certificates from this invite, as for a new address on a node that has no CA key"},
    {"replace", "config upload", "Replace the stored config, and do not merge"},
    {"local", "reset", "Clear this node, and leave the cluster's member list as it is"},
    {"apply", "timer enable", "Let each pass restart this member for a newer stored config, a revocation or a new CA"},
    {"metrics-file", "timer enable", "Have each pass write metrics there, for node-exporter's text file collector"},
});

}  // namespace

std::span<const OwnMeaning> own_meanings() { return meanings; }

std::string meaning_of(const Flag& flag, const std::string& path) {
  const auto typed = text::cut(path, " ").after + " ";
  for (const auto& meaning : meanings) {
    if (flag.name != meaning.flag) continue;
    for (const auto& command : text::split(meaning.commands, ',')) {
      if (typed.starts_with(command + " ")) return meaning.help;
    }
  }
  return flag.help;
}

}  // namespace etcdboot::cmd
