#pragma once

#include "lib/manifest/manifest.hpp"
#include "lib/supervisor/format.hpp"

namespace etcdboot::supervisor {

/// The node layer that makes `inputs` render a manifest which etcdboot did not write: all in which that differs from
/// what they give alone. What merely shows the age of the kubeadm that wrote it, such as its probes, is not kept.
Adopted adopt_manifest(const manifest::Manifest& installed, render::Inputs inputs, const host::Facts& facts);

}  // namespace etcdboot::supervisor
