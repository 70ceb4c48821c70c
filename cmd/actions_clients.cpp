// The commands that set up etcd's other clients.
#include "cmd/actions.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/env/env.hpp"

namespace etcdboot::cmd {

using doc::Value;

Output run_env(const Call& call) {
  const auto settings = phases::etcdctl_settings(call.world, target_in(call.arguments));
  auto variables =
      Value::map({{"ETCDCTL_API", "3"}, {"ETCDCTL_ENDPOINTS", text::join(net::to_strings(settings.endpoints), ",")}});
  // The shell may still have another cluster's files, and etcdctl warns of a variable that is empty.
  Strings unset;
  const auto add_file = [&](const char* name, const std::string& file) {
    if (file.empty()) {
      unset.emplace_back(name);
    } else {
      variables.slot(name) = file;
    }
  };
  add_file("ETCDCTL_CACERT", settings.files.authority);
  add_file("ETCDCTL_CERT", settings.files.certificate);
  add_file("ETCDCTL_KEY", settings.files.key);
  return {Value::map({{"variables", variables}, {"unset", unset}})};
}

Output run_config_print_external(const Call& call) {
  const auto report =
      phases::external_settings(call.world, target_in(call.arguments), controls_in(call.arguments).timeout());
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
  return {document};
}

}  // namespace etcdboot::cmd
