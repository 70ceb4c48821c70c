#pragma once

#include "phases/engine/controls.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

struct IssueRequest {
  ClusterTarget target;
  Controls controls;
  std::string name;
  std::string directory;
  /// The default is the validity of the members' certificates.
  std::optional<Duration> validity = {};
  pki::NameAs name_as = pki::NameAs::common_name;
};
struct IssueReport {
  cluster::Issued issued;
  /// The expiry of the first certificate in its chain to expire.
  std::time_t expires = 0;
};
IssueReport issue_certificate(const World& world, const IssueRequest& request);

struct Listed {
  cluster::Issued issued;
  /// `valid`, `notYetValid`, `expired`, `revoked`, or `dropped` with its CA.
  std::string status;
  /// Whether a member reports the certificate as its own.
  bool is_in_use = false;
  /// For a revoked one: the members that do not refuse it yet.
  Strings accepted_by = {};
};
/// A revoked serial number that is not on record comes with nothing else.
std::vector<Listed> list_certificates(const World& world, const ClusterTarget& target, const Controls& controls);

}  // namespace etcdboot::phases
