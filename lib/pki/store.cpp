#include "lib/pki/store.hpp"

#include "lib/text/path.hpp"

namespace etcdboot::pki {
namespace {

constexpr unsigned public_mode = 0644;
constexpr unsigned secret_mode = 0600;

// A kill in `save_pair` may leave links to one file with both certificate and key. This splits them again.
Pair separate(Pair pair) {
  if (text::has(pair.certificate, "PRIVATE KEY-----")) pair.certificate = certificates_only(pair.certificate);
  constexpr std::string_view end_of_certificate = "-----END CERTIFICATE-----";
  const auto end = pair.key.rfind(end_of_certificate);
  if (end != std::string::npos && end < pair.key.find("PRIVATE KEY-----")) {
    pair.key = text::trim(pair.key.substr(end + end_of_certificate.size())) + "\n";
  }
  return pair;
}

// Two files cannot be renamed at once. So both become links to one file that holds certificate and key, which is
// replaced in one step; TLS libraries skip the block that they were not asked for.
void save_pair(const host::Files& files, const std::string& certificate, const std::string& key, const Pair& pair) {
  const auto both_name = "." + path::base_name(certificate) + ".pair";
  const auto both = path::join(path::parent(certificate), both_name);
  const auto old = separate({files.read(certificate).value_or(""), files.read(key).value_or("")});
  const bool switches = !old.certificate.empty() && !old.key.empty() && !pair.key.empty() && old.key != pair.key &&
                        old.certificate != pair.certificate;
  // etcd may run as a user of its own, who must be able to read the pair at every moment.
  const auto key_access = files.access(key);
  const auto certificate_access = files.access(certificate);
  if (switches) {
    files.write(both, old.certificate + "\n" + old.key, secret_mode, key_access);
    files.link(certificate, both_name);
    files.link(key, both_name);
    files.write(both, pair.certificate + "\n" + pair.key, secret_mode, key_access);
  }
  if (!pair.key.empty()) files.write(key, pair.key, secret_mode, key_access);
  if (!pair.certificate.empty()) files.write(certificate, pair.certificate, public_mode, certificate_access);
  if (switches || (!pair.key.empty() && !pair.certificate.empty())) files.remove(both);
}

}  // namespace

std::string certificate_path(const std::string& directory, Role role) {
  return path::join(directory, info(role).file) + ".crt";
}

std::string key_path(const std::string& directory, Role role) {
  return path::join(directory, info(role).file) + ".key";
}

std::string trust_path(const std::string& directory) { return path::join(directory, "etcd/trust.json"); }

std::string revocations_path(const std::string& directory) { return path::join(directory, "etcd/revoked.crl"); }

Bundle load(const host::Files& files, const std::string& directory) {
  Bundle bundle;
  for (const auto& each : roles) {
    Pair pair{files.read(certificate_path(directory, each.role)).value_or(""),
              files.read(key_path(directory, each.role)).value_or("")};
    bundle[each.role] = each.role == Role::ca ? pair : separate(pair);
  }
  bundle.trust = files.read(trust_path(directory)).value_or("");
  bundle.revocations = files.read(revocations_path(directory)).value_or("");
  return bundle;
}

void save(const host::Files& files, const std::string& directory, const Bundle& bundle) {
  if (!bundle.trust.empty()) files.write(trust_path(directory), bundle.trust, public_mode);
  if (!bundle.revocations.empty()) files.write(revocations_path(directory), bundle.revocations, public_mode);
  for (const auto& each : roles) {
    save_pair(files, certificate_path(directory, each.role), key_path(directory, each.role), bundle[each.role]);
  }
}

ClientFolder ClientFolder::load(const host::Files& files, const std::string& directory) {
  const auto read = [&](const char* name) { return files.read(path::join(directory, name)).value_or(""); };
  return {.pair = separate({read(certificate_file), read(key_file)}), .authority = read(authority_file)};
}

void ClientFolder::save(const host::Files& files, const std::string& directory) const {
  const auto authority_path = path::join(directory, authority_file);
  files.write(authority_path, authority, public_mode, files.access(authority_path));
  save_pair(files, path::join(directory, certificate_file), path::join(directory, key_file), pair);
}

}  // namespace etcdboot::pki
