#pragma once

#include "lib/manifest/manifest.hpp"
#include "lib/supervisor/format.hpp"

namespace etcdboot::supervisor {

/// The node layer that makes `inputs` render a manifest which etcdboot did not write: all in which that differs from
/// what they give alone. The pod stays as it is but for the seal and `enableServiceLinks`, or there is a loss.
Adopted adopt_manifest(const manifest::Manifest& installed, render::Inputs inputs, const host::Facts& facts);

}  // namespace etcdboot::supervisor
