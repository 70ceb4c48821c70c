// Commands read the same few YAML texts again and again, and yaml-cpp is slow. The linker's --wrap sends each call of
// doc::read_yaml, which is a pure function, through here.
#include <map>

#include "lib/doc/yaml.hpp"

namespace etcdboot::sim {

using Documents = std::vector<doc::Value>;

Documents read_yaml_anew(std::string_view bytes, const std::string& source,
                         doc::Merges merges) asm("__real_" READ_YAML_SYMBOL);
Documents read_yaml_once(std::string_view bytes, const std::string& source,
                         doc::Merges merges) asm("__wrap_" READ_YAML_SYMBOL);

Documents read_yaml_once(std::string_view bytes, const std::string& source, doc::Merges merges) {
  if (merges != doc::Merges::own_key_wins) return read_yaml_anew(bytes, source, merges);
  static std::map<std::string, Documents, std::less<>> known;
  if (const auto found = known.find(bytes); found != known.end()) return found->second;
  if (known.size() > 3000) known.clear();
  return known.emplace(bytes, read_yaml_anew(bytes, source, merges)).first->second;
}

}  // namespace etcdboot::sim
