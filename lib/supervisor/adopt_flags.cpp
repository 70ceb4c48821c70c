#include "lib/supervisor/adopt_flags.hpp"

#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/flags/table.hpp"
#include "lib/manifest/invocation.hpp"
#include "lib/render/image.hpp"

namespace etcdboot::supervisor {
namespace {

// Whether a config file could hold this. A manifest can hold more, and the record in the patch keeps that.
bool fits_a_document(const config::LocalEtcd& etcd) {
  config::Node node;
  node.etcd = etcd;
  Diagnostics diagnostics;
  config::read(config::to_yaml({{}, {node}}), "", diagnostics);
  return diagnostics.problems.empty();
}

bool has_other_spelling(const member::Spec& member, const std::string& name) {
  const auto is_same = [&](const auto& flag) { return flags::canonical(flag.first) == flags::canonical(name); };
  return first_where(member.settings().flags, is_same) != nullptr;
}

void adopt_flag(const std::string& name, const member::Spec& installed, const member::Spec& plain,
                config::LocalEtcd& etcd, Strings& summary) {
  const auto* theirs = installed.settings().find(name);
  const auto* ours = plain.settings().find(name);
  if (flags::is_founding(name) || name == "force-new-cluster" ||
      (theirs == nullptr && (ours == nullptr || has_other_spelling(installed, name))))
    return;
  if (theirs != nullptr && ours != nullptr && theirs->value == ours->value && theirs->variable == ours->variable &&
      theirs->value_from == ours->value_from)
    return;
  auto typed = theirs != nullptr ? theirs->value : "";
  if (name == "discovery-srv-name") typed = flags::unsealed_srv_name(typed);
  if (name == "discovery-srv-name" && typed == (ours != nullptr ? flags::unsealed_srv_name(ours->value) : "")) return;
  summary.push_back(theirs != nullptr ? flags::show(name, typed) : "no " + name);
  // Gates add up, so the default ones have to go first.
  if (name == "feature-gates" && theirs != nullptr && ours != nullptr && manifest::drops_a_gate(ours->value, typed))
    etcd.args.push_back({name, "", {}});
  // With the placeholder, a URL follows the node to a new address.
  auto value = typed;
  for (const auto& url : plain.settings().urls("listen-peer-urls")) {
    if (url.ip() && url.ip()->is_routable())
      value = text::replace_all(value, "://" + url.ip()->url_host() + ":", "://{node.ip}:");
  }
  config::LocalEtcd alone;
  if (theirs != nullptr && theirs->variable) {
    alone.envs.push_back({flags::variable_of(name), value, {}, theirs->value_from});
  } else {
    alone.args.push_back({name, value, {}});
  }
  if (!fits_a_document(alone)) {
    throw Error("the value of " + text::quote(name) + " is none that a config can hold",
                "write it in the " + installed.definition() + " as one line of text");
  }
  append(etcd.args, alone.args);
  append(etcd.envs, alone.envs);
}

void adopt_variables(const member::Spec& installed, const member::Spec& plain, config::LocalEtcd& etcd,
                     Strings& summary) {
  const auto& ours = plain.settings().variables;
  for (const auto& [name, env] : installed.settings().variables) {
    if (ours.contains(name) && config::to_value(ours.at(name)) == config::to_value(env)) continue;
    config::LocalEtcd alone;
    alone.envs = {env};
    if (fits_a_document(alone)) etcd.envs.push_back(env);
    summary.push_back("the variable " + name);
  }
  for (const auto& variable : ours) {
    if (!installed.settings().variables.contains(variable.first)) summary.push_back("no variable " + variable.first);
  }
}

}  // namespace

config::Cluster adopt_certificates_dir(const member::Spec& installed, const member::Spec& plain) {
  config::Cluster cluster;
  if (installed.certificates_dir() != plain.certificates_dir())
    cluster.certificates_dir.value = installed.certificates_dir();
  return cluster;
}

void adopt_settings(const member::Spec& installed, const std::function<member::Spec()>& plain, config::LocalEtcd& etcd,
                    Adopted& adopted) {
  // Flags refer to variables, and defaults follow the listen flags.
  adopt_variables(installed, plain(), etcd, adopted.summary);
  const auto adopt = [&](const std::string& name, const member::Spec& rendered) {
    try {
      adopt_flag(name, installed, rendered, etcd, adopted.summary);
    } catch (const Error& error) {
      append(adopted.losses, error.problems());
    }
  };
  for (const auto& name : flags::listen_flags()) adopt(name, plain());
  const auto rendered = plain();
  Strings names;
  for (const auto* member : {&installed, &rendered}) {
    for (const auto& flag : member->settings().flags) add_once(names, flag.first);
  }
  for (const auto& name : names) {
    if (!contains(flags::listen_flags(), name)) adopt(name, rendered);
    const bool is_known = flags::exists(name, render::release_of(installed.image()));
    adopted.layer.allow_unknown_flags =
        adopted.layer.allow_unknown_flags || (!is_known && installed.settings().has(name));
  }
}

bool add_adopted_source(const config::Cluster& cluster, const config::Node& node, Adopted& adopted) {
  config::Documents documents{{}, {node}};
  if (!config::is_blank(cluster)) documents.clusters.push_back(cluster);
  if (adopted.summary.empty() && documents.clusters.empty()) return false;
  adopted.layer.sources.push_back({node::adopted_source, config::to_yaml(documents)});
  return true;
}

}  // namespace etcdboot::supervisor
