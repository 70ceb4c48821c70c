// A patch's flags change other parts of the rendered pod too, so the patches' other changes are replayed on the new
// pod.
#include "lib/manifest/manifest.hpp"
#include "lib/manifest/patch.hpp"
#include "lib/manifest/strategic.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::manifest {
namespace {

using doc::Value;

const Value* item_with(const Value& list, const char* key, const Value& value) {
  return first_where(list.items(), [&](const Value& item) { return item[key] == value; });
}

// `plain`, without the mounts that must stay although `again` lacks them: those that a patch has changed, and those
// that `again` omits only because a patch mounts a parent folder. The diff then shows them as added, so they are
// restored whole.
Value base_of(Value plain, const Patched& patched, const Value& again) {
  std::erase_if(find_container(plain)->slot("volumeMounts").items(), [&](const Value& mount) {
    const auto& place = mount["mountPath"];
    const auto is_above = [&](const std::string& other) { return path::within(place.str(), other); };
    return item_with((*find_container(again))["volumeMounts"], "mountPath", place) == nullptr &&
           (!contains((*find_container(patched.pod))["volumeMounts"].items(), mount) ||
            first_where(patched.mount_paths, is_above) != nullptr);
  });
  return plain;
}

// A volume that `again` lacks is kept whole if it is still mounted, and otherwise removed whole.
void keep_mounted_volumes(Value& pod, const Value& plain, const Value& patched, const Value& again) {
  for (const auto& volume : plain["spec"]["volumes"].items()) {
    const auto& name = volume["name"];
    if (item_with(again["spec"]["volumes"], "name", name) != nullptr) continue;
    const auto mounts = [&](const Value& container) {
      return item_with(container["volumeMounts"], "name", name) != nullptr;
    };
    auto& volumes = pod.slot("spec").slot("volumes");
    std::erase_if(volumes.items(), [&](const Value& each) { return each["name"] == name; });
    const auto* kept = item_with(patched["spec"]["volumes"], "name", name);
    if (kept != nullptr && (first_where(pod["spec"]["containers"].items(), mounts) != nullptr ||
                            first_where(pod["spec"]["initContainers"].items(), mounts) != nullptr))
      volumes.push(*kept);
  }
}

// The items that `model` lacks go last.
void order_like(const Value& model, const char* key, Value& list) {
  std::map<std::string, std::size_t> places;
  for (const auto& item : model.items()) places.emplace(item[key].str(), places.size());
  for (const auto& item : list.items()) places.emplace(item[key].str(), places.size());
  std::stable_sort(list.items().begin(), list.items().end(),
                   [&](const Value& a, const Value& b) { return places.at(a[key].str()) < places.at(b[key].str()); });
}

}  // namespace

Value without_invocation(Value pod) {
  for (const auto* key : {"command", "args", "env"}) find_container(pod)->erase(key);
  return pod;
}

Value rebase_patches(const Value& plain, const Patched& patched, const Value& again) {
  const auto& theirs = *find_container(patched.pod);
  auto pod = without_invocation(patched.pod);
  if (without_invocation(plain) != without_invocation(again)) {
    pod = strategic_merge(without_invocation(again),
                          strategic_diff(without_invocation(base_of(plain, patched, again)), pod));
    keep_mounted_volumes(pod, plain, patched.pod, again);
    order_like(patched.pod["spec"]["volumes"], "name", pod.slot("spec").slot("volumes"));
    order_like(theirs["volumeMounts"], "mountPath", find_container(pod)->slot("volumeMounts"));
  }
  auto& container = *find_container(pod);
  const auto& rendered = *find_container(again);
  auto command = read_invocation(theirs, {}).program;
  const auto words = rendered["command"].strings();
  command.insert(command.end(), words.begin() + 1, words.end());
  container.slot("command") = command;
  if (auto variables = rendered["env"]; variables.is_list()) {
    order_like(theirs["env"], "name", variables);
    container.slot("env") = Value::list(in_reference_order(variables.items()));
  }
  return pod;
}

}  // namespace etcdboot::manifest
