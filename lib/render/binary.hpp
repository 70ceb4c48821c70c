#pragma once

#include "lib/manifest/mounts.hpp"
#include "lib/render/render.hpp"

/// The part of a rendering that is for a member under systemd.
namespace etcdboot::render {

/// The binary that the documents name; nothing if the member is to be a pod.
config::Field binary_of(const Inputs& inputs);
/// The binary with its version, which stands in for an image.
Image choose_binary(const Inputs& inputs, const host::Facts& facts, const flags::Machine& machine,
                    Diagnostics& diagnostics);
/// The unit for the plan's flags. Refuses what only a pod can have.
member::Spec render_unit(const Plan& plan, const Inputs& inputs, const flags::Context& context,
                         manifest::MountInputs mounts, Diagnostics& diagnostics);
/// Refuses a `systemd` section that lacks its binary.
void check_user_has_binary(const Inputs& inputs, Diagnostics& diagnostics);

}  // namespace etcdboot::render
