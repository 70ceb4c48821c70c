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
    if (error.id() == ProblemId::no_container) return Ended{.status = 127, .cause = error.what(), .is_missing = true};
    throw;
  }
  pods_.stop_helper(timeout);
  // The runtime has no code for this, only its words: "executable file not found in $PATH".
  if (ended) ended->is_missing = ended->status != 0 && text::has(ended->cause, "not found");
  return ended;
}

}  // namespace etcdboot::supervisor
