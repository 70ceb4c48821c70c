#include "cmd/flags.hpp"

namespace etcdboot::cmd {

std::string Flag::synopsis() const {
  return (letter.empty() ? "--" : "-" + letter + ", --") + name + (value.empty() ? "" : " " + value);
}

const std::vector<Flag>& all_flags() {
  static const std::vector<Flag> flags{
      {"config", "FILE", "A kubeadm config file; may be repeated, and - is standard input"},
      {"etcd-arg", "NAME=VALUE", "An etcd flag, over those of the files; an empty value removes it"},
      {"patches", "DIR", "A folder of kubeadm patches for the etcd pod"},
      {"node-name", "NAME", "This node's name (default: the host name)"},
      {"advertise-address", "IP", "This node's address for etcd"},
      {"apiserver-advertise-address", "IP", "As in kubeadm; etcd uses it unless it has an address of its own"},
      {"cert-dir", "DIR", "The folder of the certificates (default: /etc/kubernetes/pki)"},
      {"image-repository", "REGISTRY", "Where the etcd image comes from"},
      {"kubernetes-version", "VERSION", "Chooses the etcd image tag, as in kubeadm"},

      {"dry-run", "", "Show what would be done, and change nothing"},
      {"force", "", "Do not ask", "f"},
      {"timeout", "DURATION", "How long a wait may go without progress (default: 2m)"},
      {"skip-phases", "LIST", "Phases to leave out, such as seal,certs/etcd-ca"},
      {"ignore-preflight-errors", "LIST", "Checks whose failure is only a warning, such as Port-2379; or all"},
      {"endpoints", "LIST", "The etcd members to ask, in place of those that are known"},
      {"cacert", "FILE", "The CA by which to check the members (or ETCDCTL_CACERT)"},
      {"cert", "FILE", "The client certificate to show them (or ETCDCTL_CERT)"},
      {"key", "FILE", "Its key (or ETCDCTL_KEY)"},
      {"user", "NAME[:PASSWORD]", "For etcd's own authentication; a missing password is asked for (or ETCDCTL_USER)"},
      {"password", "PASSWORD", "That user's password; other users of this host can see it, but not ETCDCTL_PASSWORD"},

      {"control-plane", "", "Confirms a join by kubeadm's token; a worker's has no etcd member"},
      {"invite", "FILE", "Take the certificates from this invite; - is standard input"},
      {"replace", "", "First remove a dead member of this name or address"},
      {"token", "TOKEN", "kubeadm's bootstrap token; ENDPOINT is then the API server"},
      {"discovery-token", "TOKEN", "The same as --token"},
      {"tls-bootstrap-token", "TOKEN", "The token, if --token is not given"},
      {"discovery-token-ca-cert-hash", "HASH", "The pin of the cluster's CA, as sha256:HEX"},
      {"discovery-token-unsafe-skip-ca-verification", "", "Trust the token alone, with no pin"},
      {"certificate-key", "KEY", "Decrypts etcd's CA from the kubeadm-certs Secret"},
      {"discovery-file", "FILE", "A kubeconfig, or its https URL, that names the API server and its CA"},

      {"file", "FILE", "Where to write the invite, with mode 0600; - is standard output"},
      {"ttl", "DURATION", "How long the invite lasts (default: 2h)"},
      {"offline", "", "Put the node's keys into the invite itself, for a repair without quorum; it then does not end"},
      {"show-secrets", "", "Hide nothing, as for a file that is to be uploaded again"},
      {"forget", "NAME", "Drop a remembered file, patch or flag"},
      {"local", "", "Ask no other member: take no lock, and render from this node's copy of the stored config"},
      {"restart", "", "Restart the member also if nothing changes, as to have it read its CAs"},
      {"apply", "", "Also restart this member for a newer stored config, a revocation or a new CA"},
      {"no-apply", "", "Take --apply from the timer"},
      {"every", "DURATION", "The pause between two passes (default: 1m)"},
      {"stay", "", "Go on making passes for as long as the database fills too fast for the timer"},
      {"metrics-file", "FILE", "Write metrics there, for node-exporter's text file collector"},
      {"no-metrics-file", "", "Take --metrics-file from the timer"},
      {"keep-ca", "", "Leave the CA in place"},
      {"purge", "", "Delete what this and earlier commands set aside"},
      {"compact", "", "First drop all history before the present revision"},
      {"warn-within", "DURATION", "Exit with status 1 if a certificate expires this soon, such as 30d"},
      {"within", "DURATION", "Renew only the certificates that expire this soon, such as 30d"},
      {"dir", "DIR", "The folder for tls.crt, tls.key and ca.crt"},
      {"validity", "DURATION",
       "How long the certificate is valid, such as 90d (default: as the members' certificates)"},
      {"no-common-name", "", "Leave the common name out, for a client of the JSON gateway such as Patroni"},
      {"revoke", "", "Revoke the member's certificates too"},
      {"ca-cert", "FILE", "The new CA's certificate, with any above it (default: a CA is made)"},
      {"ca-key", "FILE", "The new CA's key"},
      {"by-pin", "", "The old CA's key is lost or leaked, so each node takes the new CA by `apply --ca-pin`"},
      {"ca-pin", "PIN", "Take the new CA that has this pin, as sha256:HEX"},
      {"former-ca", "FILE", "The CA from before a rotation, which vouches for an older snapshot's config"},
      {"history", "ID", "The history whose latest snapshot is meant, as `snapshot list` names it; its start will do"},
      {"identity", "FILE", "The private key, of age or SSH, for an encrypted backup"},
      {"at", "MOMENT", "A revision; a time, in RFC 3339 or this host's zone; or a span such as 20m, for so long ago"},
      {"since", "MOMENT", "Begin at this revision, time, or span such as 30m (default: etcd's last compaction)"},
      {"snapshot", "SNAPSHOT", "Read this file, `latest` or name in the backup store, and not the cluster's history"},
      {"depth", "N", "How many segments below the prefix make a row (default: 2)"},
      {"limit", "N", "How many rows to show (default: 30)"},
      {"deletes", "", "Leave the puts out"},
      {"overwrite", "", "Also put back the keys that have another value now"},
      {"skip-hash-check", "", "Take a bare database file, which has no digest"},
      {"unit", "NAME", "The systemd service that runs the etcd (default: the one that is found)"},
      {"undo", "", "Give the member back to the service that it was taken from"},
      {"join", "", "Read the files as join would"},

      {"cri-socket", "PATH", "Accepted as in kubeadm, and ignored"},
      {"apiserver-bind-port", "PORT", "Accepted as in kubeadm, and ignored"},
      {"upload-certs", "", "Accepted as in kubeadm, and ignored"},

      {"output", "FORMAT", "text, json or yaml", "o"},
      {"rootfs", "DIR",
       "Read and write the host's files below this folder; needs no root, and changes no live cluster"},
      {"v", "LEVEL", "Say more; also as a bare -v", "v"},
  };
  return flags;
}

const Flag* find_flag(const std::string& dashed) {
  return first_where(all_flags(), [&](const Flag& flag) {
    return dashed == "--" + flag.name || (!flag.letter.empty() && dashed == "-" + flag.letter);
  });
}

}  // namespace etcdboot::cmd
