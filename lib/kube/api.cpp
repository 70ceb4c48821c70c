#include "lib/kube/api.hpp"

#include "lib/doc/json.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/host/system.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::kube {
namespace {

bool is_exempt(const net::Url& server, std::string entry) {
  const auto ip = server.ip();
  if (const auto subnet = net::Subnet::parse(entry)) return ip && subnet->holds(*ip);
  const auto port = ":" + std::to_string(server.port);
  if (entry.ends_with(port)) entry.resize(entry.size() - port.size());
  if (ip) return entry == "*" || entry == ip->url_host();
  if (entry.starts_with("*.")) entry.erase(0, 1);
  const auto host = text::lower(server.host);
  return entry == "*" || host == entry || host.ends_with(entry.starts_with('.') ? entry : "." + entry);
}

// The entry of a kubeconfig's list that has this name, or the first if no name is given.
doc::Value named_entry(const doc::Value& config, const std::string& kind, const std::string& name) {
  const auto& list = config[kind + "s"];
  const auto* entry =
      first_where(list.items(), [&](const doc::Value& each) { return name.empty() || each["name"].str() == name; });
  return (entry != nullptr ? *entry : list)[kind];
}

}  // namespace

host::Files no_files() { return host::Files(host::real_disk(), "/dev/null"); }

std::string choose_proxy(const net::Url& server, const std::string& https_proxy, const std::string& no_proxy) {
  const auto entries = text::list_items(text::lower(no_proxy));
  const bool exempt =
      std::any_of(entries.begin(), entries.end(), [&](const std::string& entry) { return is_exempt(server, entry); });
  if (exempt || server.is_loopback() || https_proxy.empty()) return "";
  return text::has(https_proxy, "://") ? https_proxy : "http://" + https_proxy;
}

std::string proxy_for(const net::Url& server) {
  const auto either_case = [](const char* name) {
    const auto value = host::environment(name);
    return value.empty() ? host::environment(text::lower(name).c_str()) : value;
  };
  return choose_proxy(server, either_case("HTTPS_PROXY"), either_case("NO_PROXY"));
}

Api::Reply Api::get(const net::Network& network, const std::string& path) const {
  net::Request request{server.str() + path, timeout, {"accept: application/json"}};
  request.proxy = proxy_for(server);
  request.connect_timeout = std::min<Duration>(timeout, 5s);
  if (!token.empty() && tls.verify) request.headers.push_back("authorization: Bearer " + token);
  try {
    const auto response = network.transport.client(tls)->send(request);
    return {response.status, doc::parse_json(response.body).value_or(doc::Value())};
  } catch (const net::TransportError& error) {
    const auto* route = request.proxy.empty() ? "" : " through HTTPS_PROXY";
    throw net::TransportError(error.kind(),
                              "cannot reach the API server at " + server.str() + route + ": " + error.what());
  }
}

Api Api::from_kubeconfig(const std::string& text, const std::string& source, const host::Files& files) {
  const auto documents = doc::read_yaml(text, source);
  const auto config = documents.empty() ? doc::Value() : documents.front();
  const auto context = named_entry(config, "context", config["current-context"].str());
  const auto cluster = named_entry(config, "cluster", context["cluster"].str());
  const auto user = named_entry(config, "user", context["user"].str());
  const auto material = [&](const doc::Value& section, const std::string& key) {
    const auto& file = section[key].str();
    if (file.empty()) return pki::from_base64(section[key + "-data"].str()).value_or("");
    return files.read(file.starts_with('/') ? file : path::join(path::parent(source), file)).value_or("");
  };
  auto address = cluster["server"].str();
  if (address.ends_with('/')) address.pop_back();
  const auto server = net::parse_endpoint(address, 443);
  const net::Tls tls{material(cluster, "certificate-authority"), material(user, "client-certificate"),
                     material(user, "client-key")};
  if (!server || !server->is_secure() || tls.authority.empty() || !text::is_printable(user["token"].str())) {
    throw Error(Exit::invalid, {{{source},
                                 "this is not a kubeconfig with an https server and its CA",
                                 "take the one in the cluster-info ConfigMap"}});
  }
  return {*server, tls, user["token"].str()};
}

}  // namespace etcdboot::kube
