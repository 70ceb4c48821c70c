// From a kubeconfig to an Api. No message quotes a URL, a token or a key.
#include <fmt/core.h>

#include "lib/doc/yaml.hpp"
#include "lib/kube/api.hpp"
#include "lib/pki/certificate.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::kube {
namespace {

// The entry of a kubeconfig's list that has this name, or the first if no name is given.
doc::Value named_entry(const doc::Value& config, const std::string& kind, const std::string& name) {
  const auto& list = config[kind + "s"];
  const auto* entry =
      first_where(list.items(), [&](const doc::Value& each) { return name.empty() || each["name"].str() == name; });
  return (entry != nullptr ? *entry : list)[kind];
}

class Kubeconfig {
 public:
  /// `files` is null if the kubeconfig may not name files.
  Kubeconfig(const std::string& text, std::string source, const host::Files* files)
      : source_(std::move(source)), files_(files) {
    const auto documents = doc::read_yaml(text, source_);
    const auto config = documents.empty() ? doc::Value() : documents.front();
    const auto context = named_entry(config, "context", config["current-context"].str());
    cluster_ = named_entry(config, "cluster", context["cluster"].str());
    user_ = named_entry(config, "user", context["user"].str());
  }

  Api to_api(const std::string& token) const {
    auto api = read_server();
    api.server_name = read_server_name();
    api.proxy = read_proxy();
    api.tls = {read_authority(), material(user_, "client-certificate"), material(user_, "client-key")};
    api.token = token.empty() ? read_token() : token;
    if (api.token.empty() && api.tls.certificate.empty()) refuse_other_logins();
    return api;
  }

 private:
  Error refusal(const doc::Value& value, const std::string& what, const std::string& fix) const {
    return {Exit::invalid, {{{source_, value.line()}, what, fix}}};
  }

  // kubectl takes a relative name from the kubeconfig's folder, and kubeadm from the working directory.
  std::string read_file(const doc::Value& section, const std::string& key) const {
    const auto& name = section[key].str();
    const auto* fix = key == "tokenFile" ? "write the token itself into it, or pass --token"
                                         : "`kubectl config view --flatten` puts the content into the kubeconfig";
    if (files_ == nullptr)
      throw refusal(section[key], key + " names a file, which a kubeconfig from the network may not", fix);
    const auto beside = name.starts_with('/') ? name : path::join(path::parent(source_), name);
    for (const auto& place : {beside, host::absolute(name)}) {
      if (auto content = files_->read(place)) return std::move(*content);
    }
    throw refusal(section[key], fmt::format("{} names {}, which is not there", key, text::quote(beside)),
                  std::string("put the file there; or ") + fix);
  }

  std::string material(const doc::Value& section, const std::string& key) const {
    const auto& data = section[key + "-data"];
    if (data.str().empty()) return section[key].str().empty() ? "" : read_file(section, key);
    if (auto bytes = pki::from_base64(data.str())) return std::move(*bytes);
    throw refusal(data, key + "-data is not in base64", "copy the kubeconfig again");
  }

  // client-go puts the URL's path before that of each request, and drops its query.
  Api read_server() const {
    const auto& typed = cluster_["server"].str();
    const auto url = typed.substr(0, typed.find_first_of("?#"));
    const auto slash = std::min(url.size(), url.find('/', text::has(url, "://") ? url.find("://") + 3 : 0));
    const auto server = net::parse_endpoint(url.substr(0, slash), 443);
    auto prefix = url.substr(slash);
    prefix.erase(prefix.find_last_not_of('/') + 1);
    if (!server || !server->is_secure() || !text::is_printable(prefix)) {
      throw refusal(cluster_["server"], "this is not a kubeconfig with an https server",
                    "take the one in the cluster-info ConfigMap");
    }
    Api api{*server, {}};
    api.prefix = text::replace_all(prefix, " ", "%20");
    return api;
  }

  std::string read_server_name() const {
    const auto& name = cluster_["tls-server-name"];
    if (name.str().empty() || net::is_host_name(name.str()) || net::Ip::parse(name.str())) return name.str();
    throw refusal(name, "tls-server-name is neither a DNS name nor an IP address", "write it with no scheme or port");
  }

  std::string read_proxy() const {
    const auto& url = cluster_["proxy-url"];
    const auto parts = text::cut(url.str(), "://");
    const auto scheme = text::lower(parts.before);
    if (url.str().empty()) return "";
    if (!contains(Strings{"http", "https", "socks5"}, scheme) || parts.after.empty() || !text::is_printable(url.str()))
      throw refusal(url, "proxy-url is not an http, https or socks5 URL", "write it as http://HOST:PORT");
    // Go leaves names to a SOCKS proxy, and takes an HTTP proxy to be on port 80; libcurl must be told both.
    if (scheme == "socks5") return "socks5h://" + parts.after;
    const auto address = text::cut(parts.after, "/").before;
    const bool has_port = net::Url::parse("http://" + address.substr(address.rfind('@') + 1)).has_value();
    return scheme + "://" + address + (has_port || scheme == "https" ? "" : ":80");
  }

  // If the kubeconfig has no CA, the system's CAs vouch for the server.
  std::string read_authority() const {
    auto authority = material(cluster_, "certificate-authority");
    if (authority.empty() && cluster_["insecure-skip-tls-verify"].truth()) {
      throw refusal(cluster_["insecure-skip-tls-verify"],
                    "with insecure-skip-tls-verify nothing proves that the server is your cluster",
                    "give certificate-authority-data in its place");
    }
    if (!authority.empty() && !pki::Certificate::parse(authority))
      throw refusal(cluster_, "the cluster's CA is not a certificate in PEM format", "copy the kubeconfig again");
    return authority;
  }

  std::string read_token() const {
    const std::string key = user_["token"].str().empty() && !user_["tokenFile"].str().empty() ? "tokenFile" : "token";
    auto token = text::trim(key == "token" ? user_[key].str() : read_file(user_, key));
    if (text::is_printable(token) && (key == "token" || !token.empty())) return token;
    throw refusal(user_[key], key + " does not hold a token on one line", "correct it, or pass --token");
  }

  void refuse_other_logins() const {
    for (const auto* login : {"exec", "auth-provider", "username"}) {
      if (user_[login].is_null()) continue;
      throw refusal(user_[login], fmt::format("the user logs in with `{}`, which etcdboot does not support", login),
                    "give the user a token, a tokenFile or a client certificate; or pass --token");
    }
  }

  std::string source_;
  const host::Files* files_;
  doc::Value cluster_;
  doc::Value user_;
};

}  // namespace

Api Api::from_kubeconfig(const std::string& text, const std::string& source, const host::Files& files,
                         const std::string& token) {
  return Kubeconfig(text, source, &files).to_api(token);
}

Api Api::from_remote_kubeconfig(const std::string& text, const std::string& source, const std::string& token) {
  return Kubeconfig(text, source, nullptr).to_api(token);
}

}  // namespace etcdboot::kube
