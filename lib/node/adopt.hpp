#pragma once

#include "lib/host/system.hpp"
#include "lib/manifest/manifest.hpp"
#include "lib/node/state.hpp"
#include "lib/render/inputs.hpp"

namespace etcdboot::node {

/// The name under which what is adopted is remembered.
constexpr const char* adopted_source = "adopted";

struct Adopted {
  OwnLayer layer;
  /// What it holds, for a notice.
  Strings summary;
};

/// The node layer that makes `inputs` render a manifest which etcdboot did not write: all in which that differs from
/// what they give alone. What merely shows the age of the kubeadm that wrote it, such as its probes, is not kept.
Adopted adopt(const manifest::Manifest& installed, render::Inputs inputs, const host::Facts& facts);

}  // namespace etcdboot::node
