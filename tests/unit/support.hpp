#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <cstdlib>
#include <ctime>
#include <string>

#include "lib/cluster/survey.hpp"
#include "lib/config/read.hpp"
#include "lib/diag/finding.hpp"
#include "lib/host/files.hpp"
#include "lib/render/render.hpp"

/// A call, so that a temporary which owns the text lives until the check is done.
#define CHECK_HAS(whole, part)                                          \
  [](const std::string& checked_text, const std::string& wanted_text) { \
    INFO(checked_text);                                                 \
    CHECK(text::has(checked_text, wanted_text));                        \
  }((whole), std::string(part))

namespace etcdboot::test {

/// The text and the fix of the Error that `call` throws, or "".
template <class Call>
std::string error_of(Call call) {
  try {
    call();
    return "";
  } catch (const Error& error) {
    return error.what() + (" / " + error.problems().front().fix);
  }
}

/// Each finding as "id: message", one a line.
inline std::string told(const Findings& findings) {
  std::string lines;
  for (const auto& finding : findings) lines += finding.id_name() + ": " + finding.message + "\n";
  return lines;
}

constexpr std::time_t some_day = 1'800'000'000;

/// A folder that stands for a host's root, and goes with the test.
class TemporaryRoot {
 public:
  TemporaryRoot() : files(host::real_disk(), ::mkdtemp(path_.data())) {}
  ~TemporaryRoot() { host::Files(host::real_disk()).remove_tree(path_); }
  TemporaryRoot(const TemporaryRoot&) = delete;
  TemporaryRoot& operator=(const TemporaryRoot&) = delete;

 private:
  std::string path_ = "/tmp/etcdboot-test-XXXXXX";

 public:
  const host::Files files;
};

inline net::Subnet subnet(const char* cidr) { return net::Subnet::parse(cidr).value_or(net::Subnet()); }

inline host::Facts facts_of_cp1() {
  return {"cp1", {subnet("192.0.2.1/24"), subnet("198.51.100.1/24")}, subnet("192.0.2.1").address};
}

/// A ClusterConfiguration for etcd 3.5.16 with these lines of flow-style `etcd.local`.
inline std::string cluster_with(const std::string& local, const std::string& tag = "3.5.16-0") {
  return "---\nkind: ClusterConfiguration\netcd: {local: {imageTag: '" + tag + "', " + local + "}}\n";
}
inline std::string node_with(const std::string& local) {
  return "---\nkind: InitConfiguration\netcd: {local: {" + local + "}}\n";
}

inline render::Inputs inputs_from(const std::string& yaml, Diagnostics& diagnostics) {
  auto documents = config::read(yaml, "c.yaml", diagnostics);
  render::Inputs inputs;
  inputs.clusters = std::move(documents.clusters);
  inputs.nodes = std::move(documents.nodes);
  return inputs;
}

inline net::Urls peer_urls_of(std::size_t id) {
  return net::parse_urls("https://192.0.2." + std::to_string(id) + ":2380");
}

/// One word a member: its version, "down" or "learner". Ids count from 1.
inline cluster::Survey survey_of(const std::string& members) {
  cluster::Survey survey{1, cluster::ListSource::quorum, Fact::known(true)};
  for (const auto& word : text::words(members)) {
    auto& health = survey.members.emplace_back();
    const auto id = survey.members.size();
    health.member = {id, "cp" + std::to_string(id), peer_urls_of(id), {}, word == "learner"};
    if (word == "down") {
      health.fault = "down";
      health.presence = cluster::Presence::silent;
    } else {
      health.status.emplace().version = word;
    }
  }
  return survey;
}

struct Rendered {
  render::Plan plan;
  /// One a line, each with its fix.
  std::string problems;
  std::string notices;

  explicit Rendered(const std::string& yaml, const std::function<void(render::Inputs&)>& adjust = {}) {
    Diagnostics diagnostics;
    auto inputs = inputs_from(yaml, diagnostics);
    if (adjust) adjust(inputs);
    plan = render::render(inputs, facts_of_cp1(), diagnostics);
    for (const auto& problem : diagnostics.problems) problems += problem.str() + " / " + problem.fix + "\n";
    for (const auto& notice : diagnostics.notices) notices += notice.what + "\n";
  }
  std::string flag(const char* name) const { return plan.manifest.settings().get(name, "(none)"); }
  const doc::Value& container() const { return *manifest::find_container(plan.manifest.pod()); }
};

}  // namespace etcdboot::test
