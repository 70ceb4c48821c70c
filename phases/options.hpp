#pragma once

#include <string>

#include "lib/text/strings.hpp"

namespace etcdboot::phases {

/// The command line, as it was typed. cmd/flags.cpp says what each means.
struct Options {
  /// The arguments that are no flags.
  Strings words;
  /// The one phase or group of phases to run, such as `certs/etcd-ca`; empty for all.
  std::string phase;

  Strings configs;
  Strings etcd_args;
  std::string patches;
  std::string node_name;
  std::string advertise_address;
  std::string api_address;
  std::string cert_dir;
  std::string image_repository;
  std::string kubernetes_version;

  std::string rootfs;
  std::string output;
  std::string timeout;
  std::string verbosity;
  Strings skip_phases;
  Strings ignored_checks;
  Strings endpoints;
  bool dry_run = false;
  bool force = false;

  bool control_plane = false;
  bool replace = false;
  std::string invite;
  std::string token;
  std::string discovery_token;
  std::string tls_bootstrap_token;
  Strings ca_cert_hashes;
  bool skip_ca_verification = false;
  std::string certificate_key;
  std::string discovery_file;

  std::string file;
  Strings forget;
  std::string warn_within;
  bool local = false;
  bool keep_ca = false;
  bool purge = false;
  bool compact = false;
  bool skip_hash_check = false;
  bool as_join = false;

  /// kubeadm's flags that mean nothing to etcd.
  std::string unused_text;
  bool unused_switch = false;
};

}  // namespace etcdboot::phases
