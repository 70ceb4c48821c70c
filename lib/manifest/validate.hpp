#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/diag/error.hpp"
#include "lib/doc/value.hpp"

/// Whether the kubelet accepts a static pod. It ignores an invalid pod, and says so only in its own log.
namespace etcdboot::manifest {

struct Fault {
  /// Such as `spec.containers[etcd].image`.
  std::string path;
  /// What is wrong, as the rest of a sentence that starts with `path`.
  std::string what;
  std::string fix;
  /// Kubelets before 1.34 run a pod that has such a fault.
  bool is_api_reference = false;

  bool operator==(const Fault&) const = default;
};
using Faults = std::vector<Fault>;

/// Values of the wrong type, missing fields, and references to API objects.
Faults type_faults(const doc::Value& pod);
/// The `type_faults`, or if there are none, what the kubelet's validation refuses across fields.
Faults pod_faults(const doc::Value& pod);

/// Refuses the fault. `running` is the member's current manifest, or "". A reference to an API object only gets a
/// warning if `running` has it too, since this node's kubelet evidently accepts it.
void report_fault(const Fault& fault, const Origin& origin, const std::string& running, Diagnostics& diagnostics);

/// Removes the fields that the Pod schema lacks, except those in `kept`, and returns a fault for each.
Faults drop_unknown_fields(doc::Value& pod, const Faults& kept = {});

/// The tree as Kubernetes reads it: of a repeated key the last counts.
doc::Value without_repeated_keys(doc::Value value);
/// The pod without fields that are null or an empty list, and with one spelling for each boolean and whole number.
doc::Value tidied(doc::Value pod);

/// Nothing unless the value is a quantity, such as `100m` or `2Gi`.
std::optional<long double> parse_quantity(const doc::Value& value);

}  // namespace etcdboot::manifest
