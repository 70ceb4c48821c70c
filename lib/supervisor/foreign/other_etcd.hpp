#pragma once

#include <vector>

#include "lib/host/files.hpp"
#include "lib/member/spec.hpp"
#include "lib/supervisor/foreign/running_flags.hpp"

/// An etcd on this host that another tool runs. It is known by its process, and not by that tool's files.
namespace etcdboot::supervisor {

struct OtherEtcd {
  /// Its id is 0 for an `etcd.service` that is set to start, and of which no etcd is seen to run.
  host::Process process = {};
  /// The systemd service that it runs in, or "".
  std::string service = {};
  /// What owns it in place of a service of its own, such as "Docker" or "k3s"; or "".
  std::string keeper = {};
  /// Its `--config-file` and what that holds; or why that cannot be read.
  std::string config_file = {};
  doc::Value config = {};
  std::string config_fault = {};

  bool runs() const { return process.id != 0; }
  /// For a message, such as "etcd.service" or "the etcd of k3s".
  std::string label() const;
  RunningFlags flags(const flags::Release& release = {}) const { return read_running_flags(process, config, release); }
  /// A variable of its process, or "".
  std::string variable(const std::string& name) const;
  /// The member as a unit of ours would spell it, with `user` "" for root.
  member::Spec as_member(const flags::Release& release = {}, const std::string& user = "",
                         const std::string& certificates_dir = "") const;
};

/// Runs no program, as a process proves nothing about its binary. Only root sees the processes of other users, and
/// under `--rootfs` none is seen.
std::vector<OtherEtcd> find_other_etcds(const host::Files& files, host::System& system);

}  // namespace etcdboot::supervisor
