#include "lib/supervisor/image_tools.hpp"

#include "lib/manifest/manifest.hpp"
#include "lib/manifest/pod.hpp"
#include "lib/supervisor/static_pod/pods.hpp"

namespace etcdboot::supervisor {

std::optional<Ended> ImageTools::run(const member::Spec& member, const Strings& command,
                                     const std::vector<config::Volume>& paths,
                                     const std::function<std::uint64_t()>& progress, Duration timeout) {
  if (pods_.agents.runtime() == nullptr) return std::nullopt;
  auto pod = manifest::build_helper_pod(Pods::helper_name, member, command, paths);
  manifest::find_container(pod)->slot("env").push(doc::Value::map({{"name", "ETCDCTL_API"}, {"value", "3"}}));
  std::optional<Ended> ended;
  try {
    pods_.start_helper(std::move(pod));
    await(pods_.agents.clock, pods_.events, timeout, [&]() -> std::optional<Pending> {
      if (auto pending = pods_.helper.creating()) return pending;
      ended = pods_.helper.ended();
      return ended ? std::nullopt : std::optional(Pending{command.front() + " to finish", 2, progress()});
    });
  } catch (const Error& error) {
    pods_.stop_helper(timeout);
    if (error.id() == ProblemId::no_container) return Ended{127, error.what()};
    throw;
  }
  pods_.stop_helper(timeout);
  return ended;
}

}  // namespace etcdboot::supervisor
