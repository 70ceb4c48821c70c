#pragma once

#include "lib/diag/finding.hpp"
#include "lib/flags/version.hpp"

namespace etcdboot::phases {

/// Checks that this release of etcd can load the certificates in `pem`, which `subject` names in messages, and use the
/// keys of those that are in the chain of `leaf`.
Findings check_loadable(const std::string& subject, const std::string& pem, const std::string& leaf,
                        const flags::Release& release);

}  // namespace etcdboot::phases
