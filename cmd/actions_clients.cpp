// The commands that set up etcd's other clients.
#include <fmt/core.h>

#include "cmd/actions.hpp"
#include "cmd/print.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/env/env.hpp"

namespace etcdboot::cmd {

using doc::Value;

Output run_env(const Call& call) {
  const auto settings = phases::etcdctl_settings(call.world, target_in(call, phases::Fallback::none));
  const std::vector<std::pair<std::string, std::string>> wanted{
      {"ETCDCTL_API", settings.names_api ? "3" : ""},
      {"ETCDCTL_ENDPOINTS", net::comma_list(settings.endpoints)},
      {"ETCDCTL_CACERT", settings.files.authority},
      {"ETCDCTL_CERT", settings.files.certificate},
      {"ETCDCTL_KEY", settings.files.key}};
  std::string script;
  auto variables = Value::map();
  // The shell may still have another cluster's files, and etcdctl warns of a variable that is empty.
  Strings unset;
  for (const auto& [name, value] : wanted) {
    if (value.empty()) {
      unset.push_back(name);
    } else {
      variables.slot(name) = value;
      script += fmt::format("export {}={}\n", name, text::shell_word(value));
    }
  }
  for (const auto& name : unset) script += "unset " + name + "\n";
  return {script, Value::map({{"variables", variables}, {"unset", unset}})};
}

Output run_config_print_external(const Call& call) {
  const auto report = phases::external_settings(call.world, target_in(call), controls_in(call.arguments).timeout());
  const auto& files = report.settings.files;
  auto document = Value::map();
  auto& external = document.slot("etcd").slot("external");
  external.slot("endpoints") = net::to_strings(report.settings.endpoints);
  if (!files.authority.empty()) external.slot("caFile") = files.authority;
  if (!files.certificate.empty()) {
    external.slot("certFile") = files.certificate;
    external.slot("keyFile") = files.key;
  }
  // The YAML goes into kubeadm's config as it is.
  if (call.terminal.prints_json()) document.slot("confirmed") = report.is_confirmed;
  return yaml_document(document);
}

}  // namespace etcdboot::cmd
