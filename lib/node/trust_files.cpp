#include "lib/node/trust_files.hpp"

#include "lib/doc/json.hpp"
#include "lib/node/own_file.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::node {
namespace {

constexpr const char* spare_certificates_dir = "/var/lib/etcdboot/replaced-certificates";
constexpr const char* issued_dir = "/var/lib/etcdboot/issued";
constexpr const char* restart_file = "/var/lib/etcdboot/restart-due.json";

Strings paths_in(const host::Files& files, const std::string& folder, std::string_view ending) {
  Strings paths;
  for (const auto& name : files.list(folder)) {
    if (name.ends_with(ending)) paths.push_back(path::join(folder, name));
  }
  return paths;
}

std::string spare_certificate_path(pki::Role role) {
  return path::join(spare_certificates_dir, pki::info(role).name) + ".crt";
}

void write_below_state(const host::Files& files, const std::string& path, const std::string& content) {
  files.make_folder(state_dir, 0700);
  files.make_folder(path::parent(path), 0700);
  files.write(path, content);
}

}  // namespace

Spares load_spares(const host::Files& files) {
  Spares spares;
  for (const auto& path : paths_in(files, spare_keys_dir, ".key"))
    spares.keys[text::cut(path::base_name(path), ".").before] = files.read(path).value_or("");
  for (const auto role : pki::leaf_roles) {
    if (const auto certificate = files.read(spare_certificate_path(role))) spares.certificates[role] = *certificate;
  }
  return spares;
}

std::string spare_key_path(const std::string& pin) { return path::join(spare_keys_dir, pin) + ".key"; }

void save_spare_key(const host::Files& files, const std::string& pin, const std::string& key) {
  write_below_state(files, spare_key_path(pin), key);
}

void save_spare_certificate(const host::Files& files, pki::Role role, const std::string& certificate) {
  write_below_state(files, spare_certificate_path(role), certificate);
}

Strings spare_files(const host::Files& files) {
  auto paths = paths_in(files, spare_keys_dir, ".key");
  append(paths, paths_in(files, spare_certificates_dir, ".crt"));
  return paths;
}

std::string kept_key_folder(const std::string& authority) {
  return path::join(kept_keys_dir, text::cut(pki::pin_of(authority), ":").after.substr(0, 16));
}

void keep_ca_key(const host::Files& files, const pki::Pair& authority) {
  const auto folder = kept_key_folder(authority.certificate);
  files.make_folder(state_dir, 0700);
  write_below_state(files, path::join(folder, "ca.key"), authority.key);
  write_below_state(files, path::join(folder, "ca.crt"), authority.certificate);
}

RestartDue load_restart_due(const host::Files& files) {
  const auto text = files.read(restart_file);
  if (!text) return RestartDue::none;
  const auto clients = doc::parse_json(*text).value_or(doc::Value())["clients"];
  return clients.is_null() || clients.truth() ? RestartDue::member_and_clients : RestartDue::member;
}

std::uint64_t load_refused(const host::Files& files) {
  return doc::parse_json(files.read(restart_file).value_or("")).value_or(doc::Value())["refused"].number();
}

void note_restart_due(const host::Files& files, RestartDue due, std::uint64_t refused) {
  const auto before = load_restart_due(files);
  if (due <= before) return;
  write_own_file(files, restart_file,
                 doc::Value::map({{"clients", due == RestartDue::member_and_clients},
                                  {"refused", before == RestartDue::none ? refused : load_refused(files)}}));
}

void clear_restart_due(const host::Files& files) {
  if (files.exists(restart_file)) files.remove(restart_file);
}

cluster::IssuedList load_issued(const host::Files& files) {
  cluster::IssuedList all;
  for (const auto& path : paths_in(files, issued_dir, ".json")) {
    const auto json = doc::parse_json(files.read(path).value_or("")).value_or(doc::Value());
    if (auto issued = cluster::Issued::from_json(json)) all.push_back(std::move(*issued));
  }
  return all;
}

void save_issued(const host::Files& files, const cluster::IssuedList& issued) {
  for (const auto& each : issued)
    write_below_state(files, path::join(issued_dir, each.certificate.serial) + ".json", doc::to_json(each.to_json()));
}

std::uint64_t count_issued(const host::Files& files) { return paths_in(files, issued_dir, ".json").size(); }

}  // namespace etcdboot::node
