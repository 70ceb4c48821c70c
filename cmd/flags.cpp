#include "cmd/flags.hpp"

namespace etcdboot::cmd {

using O = phases::Options;

std::string Flag::synopsis() const {
  return (letter.empty() ? "--" : "-" + letter + ", --") + name + (value.empty() ? "" : " " + value);
}

const std::vector<Flag>& all_flags() {
  static const std::vector<Flag> flags{
      {"config", "FILE", "A kubeadm config file; may be repeated, and - is standard input", &O::configs},
      {"etcd-arg", "NAME=VALUE", "An etcd flag, over those of the files; an empty value removes it", &O::etcd_args},
      {"patches", "DIR", "A folder of kubeadm patches for the etcd pod", &O::patches},
      {"node-name", "NAME", "This node's name (default: the host name)", &O::node_name},
      {"advertise-address", "IP", "This node's address for etcd", &O::advertise_address},
      {"apiserver-advertise-address", "IP", "As in kubeadm; etcd uses it unless it has an address of its own",
       &O::api_address},
      {"cert-dir", "DIR", "Where the certificates lie (default: /etc/kubernetes/pki)", &O::cert_dir},
      {"image-repository", "REGISTRY", "Where the etcd image comes from", &O::image_repository},
      {"kubernetes-version", "VERSION", "Chooses the etcd image tag, as in kubeadm", &O::kubernetes_version},

      {"dry-run", "", "Show what would be done, and change nothing", &O::dry_run},
      {"force", "", "Do not ask", &O::force, "f"},
      {"timeout", "DURATION", "How long a wait may go without progress (default: 2m)", &O::timeout},
      {"skip-phases", "LIST", "Phases to leave out, such as seal,certs/etcd-ca", &O::skip_phases},
      {"ignore-preflight-errors", "LIST", "Checks whose failure is only a warning, such as Port-2379; or all",
       &O::ignored_checks},
      {"endpoints", "LIST", "The etcd members to ask, in place of those that are known", &O::endpoints},

      {"control-plane", "", "Confirms that this node is to have an etcd member", &O::control_plane},
      {"invite", "FILE", "Take the certificates from this invite", &O::invite},
      {"replace", "",
       "join: first remove a dead member of this name or address. upload: replace the stored config, and do not merge",
       &O::replace},
      {"token", "TOKEN", "kubeadm's bootstrap token; ENDPOINT is then the API server", &O::token},
      {"discovery-token", "TOKEN", "The same as --token", &O::discovery_token},
      {"tls-bootstrap-token", "TOKEN", "The token, if --token is not given", &O::tls_bootstrap_token},
      {"discovery-token-ca-cert-hash", "HASH", "The pin of the cluster's CA, as sha256:HEX", &O::ca_cert_hashes},
      {"discovery-token-unsafe-skip-ca-verification", "", "Trust the token alone, with no pin",
       &O::skip_ca_verification},
      {"certificate-key", "KEY", "Decrypts etcd's CA from the kubeadm-certs Secret", &O::certificate_key},
      {"discovery-file", "FILE", "A kubeconfig, or its https URL, that names the API server and its CA",
       &O::discovery_file},

      {"file", "FILE", "Where to write the invite, with mode 0600", &O::file},
      {"forget", "NAME", "Drop a remembered file, patch or flag", &O::forget},
      {"local", "", "Act on this node alone: no change of membership, no lock, and the saved config", &O::local},
      {"keep-ca", "", "Leave the CA in place", &O::keep_ca},
      {"purge", "", "Delete what this and earlier commands set aside", &O::purge},
      {"compact", "", "First drop all history before the present revision", &O::compact},
      {"warn-within", "DURATION", "Exit with status 1 if a certificate ends this soon, such as 30d", &O::warn_within},
      {"skip-hash-check", "", "Take a bare database file, which has no digest", &O::skip_hash_check},
      {"join", "", "Read the files as join would", &O::as_join},

      {"cri-socket", "PATH", "Accepted for kubeadm's sake, and ignored", &O::unused_text},
      {"apiserver-bind-port", "PORT", "Accepted for kubeadm's sake, and ignored", &O::unused_text},
      {"upload-certs", "", "Accepted for kubeadm's sake, and ignored", &O::unused_switch},

      {"output", "FORMAT", "text, json or yaml", &O::output, "o"},
      {"rootfs", "DIR", "Read and write the host's files below this folder; needs no root", &O::rootfs},
      {"v", "LEVEL", "Say more; also as a bare -v", &O::verbosity, "v"},
  };
  return flags;
}

const Flag* find_flag(const std::string& dashed) {
  return first_where(all_flags(), [&](const Flag& flag) {
    return dashed == "--" + flag.name || (!flag.letter.empty() && dashed == "-" + flag.letter);
  });
}

}  // namespace etcdboot::cmd
