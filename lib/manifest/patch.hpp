#pragma once

#include <string>
#include <vector>

#include "lib/flags/context.hpp"

namespace etcdboot::manifest {

/// A file of a kubeadm patches directory, named `etcd[suffix][+strategic|+merge|+json].yaml` or `.json`.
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
  flags::Layer layer;
  Strings removed_variables;
  /// Where they mount something.
  Strings mount_paths;
  /// The last patch that changed the image.
  Origin image_origin;
};

/// Applies the patches in order. One that fails, or leaves no sound etcd pod, is refused and skipped.
Patched apply_patches(const doc::Value& pod, const std::vector<Patch>& patches, Diagnostics& diagnostics);

/// The final pod: `again`, which was rendered with the patches' flags, and all else that they did to `plain`.
doc::Value rebase_patches(const doc::Value& plain, const doc::Value& patched, const doc::Value& again);

}  // namespace etcdboot::manifest
