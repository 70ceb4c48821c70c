#include "lib/node/own_file.hpp"

#include "lib/doc/json.hpp"

namespace etcdboot::node {
namespace {

constexpr std::uint64_t own_format = 1;

}  // namespace

DamagedFile damaged_file(const std::string& path) {
  return {Exit::failed, ProblemId::damaged_file, path + " is damaged",
          "put it back from a backup, or move it away; etcdboot then reads the node from its manifest or unit"};
}

std::optional<doc::Value> read_own_file(const host::Files& files, const std::string& path) {
  const auto text = files.read(path);
  if (!text) return std::nullopt;
  auto json = doc::parse_json(*text).value_or(doc::Value());
  if (json["format"].number() > own_format)
    throw Error(files.real(path) + " was written by a newer etcdboot", "upgrade etcdboot on this host");
  if (json["format"].number() == 0) throw damaged_file(files.real(path));
  return json;
}

void write_own_file(const host::Files& files, const std::string& path, doc::Value json) {
  json.slot("format") = own_format;
  files.make_folder(state_dir, 0700);
  files.write(path, doc::to_json(json));
}

etcd::Id id_in(const doc::Value& json) { return etcd::parse_id(json.str()); }

net::Urls urls_in(const doc::Value& json) { return net::parse_urls(json.strings()); }

}  // namespace etcdboot::node
