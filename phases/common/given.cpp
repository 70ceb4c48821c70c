#include "phases/common/given.hpp"

#include "lib/config/read.hpp"
#include "lib/doc/decode.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::phases {
namespace {

config::Field typed_field(const std::string& value, const char* flag, Diagnostics& diagnostics) {
  if (text::is_printable(value)) return {text::trim(value), {flag}};
  diagnostics.refuse({flag}, "the value holds a control character or a byte that is not UTF-8", "remove it");
  return {};
}

config::Documents command_line(const Options& options, Diagnostics& diagnostics) {
  const auto field = [&](const std::string& value, const char* flag) { return typed_field(value, flag, diagnostics); };
  config::Cluster cluster;
  cluster.kubernetes_version = field(options.kubernetes_version, "--kubernetes-version");
  cluster.image_repository = field(options.image_repository, "--image-repository");
  // The flag wins over etcd.local's more specific field too.
  cluster.etcd.image_repository = cluster.image_repository;
  cluster.certificates_dir = field(options.cert_dir.empty() ? "" : host::absolute(options.cert_dir), "--cert-dir");
  config::Node node;
  node.name = field(options.node_name, "--node-name");
  node.api_address = field(options.api_address, "--apiserver-advertise-address");
  node.etcd.advertise_address = field(options.advertise_address, "--advertise-address");
  node.patches_dir = field(options.patches, "--patches");
  for (const auto& typed : options.etcd_args) {
    const auto pair = text::cut(field(typed, "--etcd-arg").value, "=");
    if (pair.found) {
      node.etcd.args.push_back({config::bare_name(pair.before), text::trim(pair.after), {"--etcd-arg"}});
    } else if (text::is_printable(typed)) {
      diagnostics.refuse({"--etcd-arg"}, text::quote(typed) + " is not NAME=VALUE",
                         "write NAME=true for a switch, and NAME= to remove a flag");
    }
  }
  return {{cluster}, {node}};
}

void read_patches(const Run& run, const config::Field& directory, Given& given) {
  const host::Files plain;
  const auto folder = run.input_path(directory.value);
  if (!plain.is_folder(folder)) {
    return given.diagnostics.refuse(directory.origin,
                                    "the patches directory " + text::quote(directory.value) + " is not there",
                                    "create it, or remove the setting");
  }
  given.patches_dir = host::absolute(directory.value);
  for (const auto& name : plain.list(folder)) {
    const auto file = path::join(directory.value, name);
    if (name.starts_with("etcd") && name.ends_with(".yml"))
      given.diagnostics.warn({file}, "the patch is ignored, as by kubeadm: its name must end in .yaml or .json");
    if (!manifest::is_etcd_patch(name) || plain.is_folder(path::join(folder, name))) continue;
    const auto bytes = host::read_input(path::join(folder, name), doc::max_file_size);
    given.patches.push_back({file, bytes.size() > doc::max_file_size ? bytes : doc::decode_text(bytes, file)});
  }
}

}  // namespace

bool Given::has_cluster_file() const {
  return std::any_of(parts.begin(), parts.end(), [](const Part& part) {
    return part.name != command_line_source && !part.documents.clusters.empty();
  });
}

void Given::keep_nodes(const std::function<bool(const config::Node&)>& keep) {
  for (auto& part : parts) {
    if (part.name != command_line_source)
      std::erase_if(part.documents.nodes, [&](const config::Node& node) { return !keep(node); });
  }
}

void Given::add_to(render::Inputs& inputs) const {
  for (const auto& part : parts) {
    append(inputs.clusters, part.documents.clusters);
    append(inputs.nodes, part.documents.nodes);
  }
  append(inputs.patches, patches);
}

render::Inputs Given::inputs() const {
  render::Inputs result;
  add_to(result);
  return result;
}

Given read_documents(Run& run) {
  Given given;
  for (const auto& typed : run.options.configs) {
    const bool is_piped = typed == "-";
    try {
      const auto bytes = host::read_input(run.input_path(typed), doc::max_file_size);
      auto documents = config::read(bytes, is_piped ? standard_input_source : typed, given.diagnostics);
      given.parts.push_back({is_piped ? standard_input_source : host::absolute(typed), std::move(documents)});
    } catch (const Error& error) {
      append(given.diagnostics.problems, error.problems());
    }
  }
  given.parts.push_back({command_line_source, command_line(run.options, given.diagnostics)});
  return given;
}

void read_run_settings(Run& run, Given& given) {
  const auto inputs = given.inputs();
  for (const auto& node : inputs.nodes) run.options.dry_run = run.options.dry_run || node.dry_run;
  if (const auto field = render::highest(inputs, &config::Node::etcd_api_timeout)) {
    const auto timeout = text::parse_duration(field.value).value_or(0s);
    if (timeout <= 0s)
      given.diagnostics.refuse(field.origin,
                               "timeouts.etcdAPICall " + text::quote(field.value) + " is not a positive duration",
                               "write it as 2m");
    if (run.options.timeout.empty()) run.timeout = std::min<Duration>(timeout, 24h * 365);
  }
  try {
    if (const auto directory = render::highest(inputs, &config::Node::patches_dir)) read_patches(run, directory, given);
  } catch (const Error& error) {
    append(given.diagnostics.problems, error.problems());
  }
}

Given read_given(Run& run, config::Node::Kind kind) {
  auto given = read_documents(run);
  const auto nodes = given.inputs().nodes;
  given.keep_nodes([&](const config::Node& node) { return node.kind == kind; });
  if (nodes.size() > 1 && given.inputs().nodes.size() == 1) {
    given.diagnostics.warn(
        {nodes.front().source},
        kind == config::Node::Kind::init
            ? "the JoinConfiguration is ignored: init takes this node from an InitConfiguration"
            : "the InitConfiguration is ignored: a joining node is described by a JoinConfiguration");
  }
  read_run_settings(run, given);
  return given;
}

render::Plan render_checked(Run& run, render::Inputs inputs, Diagnostics earlier) {
  inputs.allow_unknown_flags = inputs.allow_unknown_flags || run.ignores("UnknownFlag");
  const bool files_are_sound = earlier.problems.empty();
  auto plan = render::render(inputs, run.facts(), earlier);
  // What has no place in a file may only follow from a file that could not be read.
  if (!files_are_sound) {
    std::erase_if(earlier.problems,
                  [](const Problem& problem) { return problem.what.starts_with("cannot choose this node's address"); });
  }
  run.settle(earlier);
  return plan;
}

void raise_file_problems(Run& run, const Given& given) {
  if (given.diagnostics.problems.empty()) return;
  auto inputs = given.inputs();
  inputs.may_be_elsewhere = true;
  inputs.membership.stage = flags::Stage::member;
  // The cluster's version is not known yet, so no flag can be faulted for it.
  if (!render::highest(inputs, &config::LocalEtcd::image_tag)) inputs.running_image = "etcd:unknown";
  auto diagnostics = given.diagnostics;
  inputs.allow_unknown_flags = run.ignores("UnknownFlag");
  inputs.likely_address = net::Ip::loopback(false);
  render::render(inputs, run.facts(), diagnostics);
  diagnostics.raise();
}

}  // namespace etcdboot::phases
