#pragma once

#include <string>
#include <vector>

#include "lib/flags/context.hpp"

namespace etcdboot::manifest {

/// A file in or below a kubeadm patches directory, named `etcd[suffix][+strategic|+merge|+json].yaml` or `.json`.
struct Patch {
  std::string path;
  std::string content;

  bool operator==(const Patch&) const = default;
};

/// Whether kubeadm would apply a file of this name to etcd.
bool is_etcd_patch(const std::string& file_name);

struct Patched {
  doc::Value pod;
  /// The flags and variables that the patches add, change or remove.
  flags::Layer layer = {};
  Strings removed_variables = {};
  /// The paths at which the patches add a mount.
  Strings mount_paths = {};
  /// The last patch that changed the image.
  Origin image_origin = {};
  /// The record for `as_written`, if the adopted patch has one.
  doc::Value record = {};
};

/// Applies the patches in order. A patch that fails is refused and skipped. If the kubelet would reject the final pod,
/// the patch that caused the fault is refused. An unknown field is dropped, with a warning. `running` is as for
/// `report_fault`.
Patched apply_patches(const doc::Value& pod, const std::vector<Patch>& patches, const std::string& running,
                      Diagnostics& diagnostics);

/// The final pod: `again`, which was rendered with the patches' flags, plus every other change that the patches made to
/// `plain`.
doc::Value rebase_patches(const doc::Value& plain, const Patched& patched, const doc::Value& again);

/// The pod without etcd's command line and environment.
doc::Value without_invocation(doc::Value pod);

}  // namespace etcdboot::manifest
