#include "lib/etcd/program.hpp"

#include <memory>

namespace etcdboot::etcd {

std::string version_of(host::System& system, const std::string& binary) {
  const auto told = system.run_program({binary, "--version"}, {});
  const auto words =
      told && told->status == 0 ? text::words(text::cut(told->output, "etcd Version:").after) : Strings();
  return words.empty() ? "" : words.front();
}

std::function<std::string(const std::string&)> cached_versions(host::System& system) {
  return [&system, known = std::make_shared<std::map<std::string, std::string>>()](const std::string& binary) {
    if (!known->contains(binary)) known->emplace(binary, version_of(system, binary));
    return known->at(binary);
  };
}

}  // namespace etcdboot::etcd
