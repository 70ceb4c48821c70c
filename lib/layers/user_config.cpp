#include "lib/layers/user_config.hpp"

#include "lib/backup/recipients.hpp"
#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/doc/decode.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/member/secrets.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::layers {
namespace {

config::Field typed_field(const std::string& value, const char* flag, Diagnostics& diagnostics) {
  if (text::is_printable(value)) return {text::trim(value), {flag}};
  diagnostics.refuse({flag}, "the value holds a control character or a byte that is not UTF-8", "remove it");
  return {};
}

config::Documents command_line(const ConfigSources& sources, Diagnostics& diagnostics) {
  const auto field = [&](const std::string& value, const char* flag) { return typed_field(value, flag, diagnostics); };
  config::Cluster cluster;
  cluster.kubernetes_version = field(sources.kubernetes_version, "--kubernetes-version");
  cluster.image_repository = field(sources.image_repository, "--image-repository");
  // The flag wins over etcd.local's more specific field too.
  cluster.etcd.image_repository = cluster.image_repository;
  cluster.certificates_dir = field(sources.cert_dir.empty() ? "" : host::absolute(sources.cert_dir), "--cert-dir");
  config::Node node;
  node.name = field(sources.node_name, "--node-name");
  node.api_address = field(sources.api_address, "--apiserver-advertise-address");
  node.etcd.advertise_address = field(sources.advertise_address, "--advertise-address");
  node.patches_dir = field(sources.patches, "--patches");
  for (const auto& typed : sources.etcd_args) {
    const auto pair = text::cut(field(typed, "--etcd-arg").value, "=");
    if (pair.found) {
      node.etcd.args.push_back({config::bare_name(pair.before), text::trim(pair.after), {"--etcd-arg"}});
    } else if (text::is_printable(typed)) {
      diagnostics.refuse({"--etcd-arg"}, text::quote(member::shown_word(typed)) + " is not NAME=VALUE",
                         "write NAME=true for a switch, and NAME= to remove a flag");
    }
  }
  return {{cluster}, {node}};
}

// Walks the folder as kubeadm does: by name, into each subfolder as it comes, and never through a link to one.
void read_patch_folder(const host::Files& files, const std::string& real, const std::string& typed, UserConfig& user) {
  for (const auto& name : files.list(real)) {
    const auto source = path::join(real, name);
    const auto file = path::join(typed, name);
    if (files.is_folder(source)) {
      if (!files.is_link(source)) read_patch_folder(files, source, file, user);
    } else if (manifest::is_etcd_patch(name)) {
      const auto bytes = files.read_input(source, doc::max_file_size);
      user.patches.push_back({file, bytes.size() > doc::max_file_size ? bytes : doc::decode_text(bytes, file)});
    } else if (name.starts_with("etcd") && name.ends_with(".yml")) {
      user.diagnostics.warn({file}, "the patch is ignored, as by kubeadm: its name must end in .yaml or .json");
    }
  }
}

void read_patches(const host::Files& files, const config::Field& directory, UserConfig& user) {
  const auto plain = files.unrooted();
  const auto folder = files.input_path(directory.value);
  if (!plain.is_folder(folder)) {
    return user.diagnostics.refuse(directory.origin,
                                   "the patches directory " + text::quote(directory.value) + " is not there",
                                   "create it, or remove the setting");
  }
  user.patches_dir = host::absolute(directory.value);
  user.typed_patches_dir = directory.value;
  read_patch_folder(plain, folder, directory.value, user);
}

// What `config view` has printed must not replace the secrets that it hides.
void refuse_hidden_values(const config::Documents& documents, Diagnostics& diagnostics) {
  const auto check = [&](const auto& entries) {
    for (const auto& each : entries) {
      if (text::has(each.value, member::hidden))
        diagnostics.refuse(each.origin,
                           "the value of " + each.name + " has " + member::hidden + " in place of a secret",
                           "put the secret back; `etcdboot config view --show-secrets` prints it");
    }
  };
  for (const auto& cluster : documents.clusters) {
    check(cluster.etcd.args);
    check(cluster.etcd.envs);
  }
}

}  // namespace

bool UserConfig::has_cluster_file() const {
  return std::any_of(parts.begin(), parts.end(), [](const Part& part) {
    return part.name != command_line_source && !part.documents.clusters.empty();
  });
}

bool UserConfig::is_blank() const {
  const auto all = inputs();
  return all.patches.empty() && forgotten.empty() &&
         std::ranges::all_of(all.clusters, [](const config::Cluster& each) { return config::is_blank(each); }) &&
         std::ranges::all_of(all.nodes, [](const config::Node& each) { return config::is_blank(each); });
}

void UserConfig::keep_nodes(const std::function<bool(const config::Node&)>& keep) {
  for (auto& part : parts) {
    if (part.name != command_line_source)
      std::erase_if(part.documents.nodes, [&](const config::Node& node) { return !keep(node); });
  }
}

void UserConfig::add_to(render::Inputs& inputs) const {
  for (const auto& part : parts) {
    append(inputs.clusters, part.documents.clusters);
    append(inputs.nodes, part.documents.nodes);
  }
  append(inputs.patches, patches);
  inputs.allow_unknown_flags = inputs.allow_unknown_flags || allow_unknown_flags;
}

render::Inputs UserConfig::inputs() const {
  render::Inputs result;
  add_to(result);
  return result;
}

UserConfig read_user_config(const host::Files& files, const ConfigSources& sources) {
  UserConfig user;
  user.allow_unknown_flags = sources.allow_unknown_flags;
  for (const auto& name : sources.forget) user.forgotten.push_back({name, host::absolute(name)});
  for (const auto& typed : sources.files) {
    const bool is_piped = typed == "-";
    try {
      const auto bytes = files.read_input(typed, doc::max_file_size);
      auto documents = config::read(bytes, is_piped ? standard_input_source : typed, user.diagnostics);
      user.parts.push_back({is_piped ? standard_input_source : host::absolute(typed), std::move(documents)});
    } catch (const Error& error) {
      append(user.diagnostics.problems, error.problems());
    }
  }
  user.parts.push_back({command_line_source, command_line(sources, user.diagnostics)});
  for (const auto& part : user.parts) {
    refuse_hidden_values(part.documents, user.diagnostics);
    backup::check_recipients(part.documents.clusters, user.diagnostics);
  }
  return user;
}

void read_node_settings(const host::Files& files, UserConfig& user) {
  const auto inputs = user.inputs();

  if (const auto field = render::highest(inputs, &config::Node::etcd_api_timeout)) {
    const auto timeout = text::parse_duration(field.value).value_or(0s);
    if (timeout <= 0s)
      user.diagnostics.refuse(field.origin,
                              "timeouts.etcdAPICall " + text::quote(field.value) + " is not a positive duration",
                              "write it as 2m");
    user.timeout = std::min<Duration>(timeout, 24h * 365);
  }
  try {
    if (const auto directory = render::highest(inputs, &config::Node::patches_dir))
      read_patches(files, directory, user);
  } catch (const Error& error) {
    append(user.diagnostics.problems, error.problems());
  }
}

UserConfig read_user_config(const host::Files& files, const ConfigSources& sources, config::Node::Kind kind) {
  auto user = read_user_config(files, sources);
  const auto nodes = user.inputs().nodes;
  user.keep_nodes([&](const config::Node& node) { return node.kind == kind; });
  if (nodes.size() > 1 && user.inputs().nodes.size() == 1) {
    user.diagnostics.warn({nodes.front().source},
                          kind == config::Node::Kind::init
                              ? "the JoinConfiguration is ignored: init takes this node from an InitConfiguration"
                              : "the InitConfiguration is ignored: a joining node is described by a JoinConfiguration");
  }
  read_node_settings(files, user);
  return user;
}

}  // namespace etcdboot::layers
