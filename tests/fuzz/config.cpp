#include "lib/config/read.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/render/render.hpp"
#include "lib/unit/unit.hpp"
#include "tests/fuzz/target.hpp"

// A form feed starts a patch. Whatever is accepted must give a manifest that reads back as the same pod.
void fuzz_one(std::string_view input) {
  using namespace etcdboot;
  const auto parts = text::cut(input, "\f");
  Diagnostics diagnostics;
  const auto documents = config::read(parts.before, "fuzz", diagnostics);
  render::Inputs inputs;
  inputs.clusters = documents.clusters;
  inputs.nodes = documents.nodes;
  inputs.may_be_elsewhere = true;
  if (parts.found) inputs.patches = {{parts.after.starts_with('[') ? "etcd+json.yaml" : "etcd.yaml", parts.after}};
  const auto plan = render::render(inputs, {"cp1", {}, net::Ip::parse("192.168.0.2")}, diagnostics);
  if (!diagnostics.problems.empty() || parts.found) return;
  try {
    must(plan.unit ? unit::Unit(unit::Unit::of(*plan.unit).parts()).text() == plan.unit->text()
                   : doc::read_yaml(plan.manifest.text(), "").at(0) == plan.manifest.pod());
  } catch (const Error&) {
    must(false);
  }
}
