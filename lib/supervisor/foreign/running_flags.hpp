#pragma once

#include <map>
#include <string>

#include "lib/doc/value.hpp"
#include "lib/flags/version.hpp"
#include "lib/host/system.hpp"

/// The settings with which a running etcd was started, read as etcd reads them.
namespace etcdboot::supervisor {

struct RunningFlags {
  /// Each flag that is set, and etcd's own default for the name, the data and the URLs. Paths are absolute.
  std::map<std::string, std::string> flags = {};
  /// The variables that tune Go or its connections.
  std::map<std::string, std::string> variables = {};
  /// What is written down and has no effect on this etcd, each as a sentence.
  Strings idle = {};
  /// What has an effect that no flag can have, each as a sentence.
  Strings losses = {};
};

/// The absolute path of the process's `--config-file`, or "".
std::string config_file_of(const host::Process& process);
/// `config` is what that file holds; with one, etcd reads no other flag and no `ETCD_` variable. If the release is not
/// known, all that some release reads counts.
RunningFlags read_running_flags(const host::Process& process, const doc::Value& config, const flags::Release& release);

}  // namespace etcdboot::supervisor
