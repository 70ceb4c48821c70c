#pragma once

#include "lib/pki/bundle.hpp"
#include "lib/render/inputs.hpp"

namespace etcdboot::render {

/// What the config asks of certificates, except for SANs.
pki::Needs read_needs(const Inputs& inputs, Diagnostics& diagnostics);
/// Reports nothing, and uses the default for each invalid value.
pki::Needs read_needs(const Inputs& inputs);

/// Adds the SANs that the config lists, and those that the final flags call for. Warns of flags with which etcd would
/// reject such certificates.
void add_sans(pki::Needs& needs, const Inputs& inputs, const flags::Settings& settings, const flags::Context& context,
              Diagnostics& diagnostics);

/// A host as a SAN spells it.
std::string as_san(const std::string& host);

}  // namespace etcdboot::render
