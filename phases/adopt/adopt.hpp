#pragma once

#include "lib/etcd/storage.hpp"
#include "phases/apply/plan_differences.hpp"
#include "phases/engine/controls.hpp"
#include "phases/views/target.hpp"

namespace etcdboot::phases {

struct AdoptRequest {
  ConfigSources config;
  Controls controls;
  /// Only its client certificates count.
  ClusterTarget target = {};
  /// The service to take the member from, or "" for the one that is found.
  std::string service = {};
  /// Files, as typed.
  std::string invite = {};
  std::string ca_certificate = {};
  std::string ca_key = {};
  Strings skipped_phases = {};
};

struct AdoptReport {
  std::string name;
  etcd::Identity identity = {};
  /// The other tool's service; "" if the member was never one of its.
  std::string service = {};
  std::vector<Difference> differences = {};
  /// What a rerun of that tool would still do.
  Strings hazards = {};
};
/// It gets the report before anything is asked or changed.
using ShowAdoption = std::function<void(const AdoptReport&)>;

AdoptReport adopt(const World& world, const AdoptRequest& request, const ShowAdoption& show);
/// Gives the member back to the service that it was taken from.
AdoptReport give_back(const World& world, const Controls& controls, const ShowAdoption& show);

}  // namespace etcdboot::phases
