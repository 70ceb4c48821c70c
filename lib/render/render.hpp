#pragma once

#include "lib/host/system.hpp"
#include "lib/manifest/manifest.hpp"
#include "lib/pki/bundle.hpp"
#include "lib/render/image.hpp"
#include "lib/render/inputs.hpp"

namespace etcdboot::render {

/// One member, rendered.
struct Plan {
  flags::Machine machine;
  Image image;
  /// The final flags, each with its origin.
  flags::Settings settings;
  manifest::Manifest manifest;
  pki::Needs needs;
  /// Set in place of the manifest for a member under systemd.
  std::optional<member::Spec> unit;

  /// A unit that was not rendered, for comparing it with another member.
  static Plan of(const member::Spec& unit) {
    Plan plan;
    plan.image.reference = unit.image();
    plan.settings = unit.settings();
    plan.unit = unit;
    return plan;
  }
  const member::Spec& member() const { return unit ? *unit : manifest; }
};

/// The one path from config to pod or unit, for init, join, apply and restore. It is pure: it reads no file and opens
/// no connection. The plan is valid only if `diagnostics` has no problem afterwards.
Plan render(const Inputs& inputs, const host::Facts& facts, Diagnostics& diagnostics);
/// Renders and ignores all problems with the inputs, for a first look at the member.
Plan draft(const Inputs& inputs, const host::Facts& facts);

}  // namespace etcdboot::render
