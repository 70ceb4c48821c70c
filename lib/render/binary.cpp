#include "lib/render/binary.hpp"

#include <fmt/core.h>

#include "lib/diag/shell_command.hpp"
#include "lib/text/path.hpp"
#include "lib/unit/build.hpp"

namespace etcdboot::render {
namespace {

// An image in a layer below the binary is for the pods of a mixed cluster, and gets no note.
void note_unused_image(const Inputs& inputs, Diagnostics& diagnostics) {
  config::Field tag;
  for (const auto* section : sections(inputs)) {
    if (section->binary) tag = {};
    tag.override_with(section->image_tag);
  }
  if (tag) diagnostics.note(tag.origin, "imageTag is not used under systemd, where systemd.binary gives the version");
}

void refuse_what_needs_a_pod(const Plan& plan, const Inputs& inputs, const std::vector<config::Volume>& volumes,
                             Diagnostics& diagnostics) {
  for (const auto& patch : inputs.patches) {
    diagnostics.refuse_by_rule(ProblemId::rule_systemd, {patch.path},
                               "this patch is for a pod, and the member is to run under systemd",
                               "put its flags into extraArgs, and the rest into a drop-in of the unit; " +
                                   ShellCommand("apply --forget").with(path::base_name(patch.path)).in_backticks() +
                                   " drops a patch that the node remembers");
  }
  for (const auto& volume : volumes) {
    if (volume.host_path == volume.mount_path) continue;
    diagnostics.refuse_by_rule(ProblemId::rule_systemd, volume.origin,
                               "the volume " + text::quote(volume.name) +
                                   " has a mountPath of its own, and under systemd etcd sees the host's paths",
                               "leave mountPath out, and name the host's path in the flags");
  }
  for (const auto* flag : {"log-outputs", "log-output"}) {
    for (const auto& output : text::list_items(plan.settings.get(flag))) {
      if (output != "/dev/stderr" && output != "/dev/stdout") continue;
      diagnostics.refuse_by_rule(ProblemId::rule_systemd, plan.settings.origin_of({flag}),
                                 fmt::format("etcd cannot open {}, which under systemd is a socket", output),
                                 "write " + path::base_name(output));
    }
  }
}

}  // namespace

config::Field binary_of(const Inputs& inputs) {
  auto binary = highest(inputs, &config::LocalEtcd::binary);
  return binary.value == config::no_binary ? config::Field() : binary;
}

Image choose_binary(const Inputs& inputs, const host::Facts& facts, const flags::Machine& machine,
                    Diagnostics& diagnostics) {
  const auto binary = binary_of(inputs);
  note_unused_image(inputs, diagnostics);
  // Each source of the version is more reliable than the one before it.
  config::Field version{inputs.running_version ? inputs.running_version->str() : "", {"what the cluster runs"}};
  version.override_with(highest(inputs, &config::LocalEtcd::version));
  if (program_in(inputs.running_image) == binary.value)
    version.override_with({split_reference(inputs.running_image).tag, {"what runs now"}});
  if (machine.is_here && facts.version_of) version.override_with({facts.version_of(binary.value), binary.origin});
  if (!version) {
    diagnostics.warn(binary.origin, binary.value +
                                        " cannot be asked for its version here, so flags are neither translated nor "
                                        "checked against one; set etcd.local.version");
    return {binary.value, std::nullopt, binary.origin};
  }
  auto image = describe_image(binary.value, binary.origin, version, diagnostics);
  image.reference = member::binary_reference(binary.value, image.release ? image.release->str() : "");
  return image;
}

member::Spec render_unit(const Plan& plan, const Inputs& inputs, const flags::Context& context,
                         manifest::MountInputs mounts, Diagnostics& diagnostics) {
  // A systemd service reaches the journal without a mount.
  mounts.patched = {"/run/systemd/journal"};
  const auto volumes = manifest::volumes_for(plan.settings, mounts, diagnostics);
  refuse_what_needs_a_pod(plan, inputs, volumes, diagnostics);
  const auto user = highest(inputs, &config::LocalEtcd::user).value;
  return unit::build_unit(plan.settings, {binary_of(inputs).value, user == "root" ? "" : user}, context, volumes,
                          diagnostics);
}

void check_user_has_binary(const Inputs& inputs, Diagnostics& diagnostics) {
  const auto user = highest(inputs, &config::LocalEtcd::user);
  if (user && knows_all_layers(inputs, diagnostics) && !highest(inputs, &config::LocalEtcd::binary))
    diagnostics.refuse_by_rule(ProblemId::rule_systemd, user.origin,
                               "etcd.local.systemd has a user, and no layer names its binary",
                               "add binary: /usr/bin/etcd, or wherever etcd is installed");
}

}  // namespace etcdboot::render
