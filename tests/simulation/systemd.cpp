#include "tests/simulation/systemd.hpp"

#include <fmt/core.h>

#include "lib/text/path.hpp"
#include "lib/unit/unit.hpp"
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {

bool Systemd::is_there() const { return node_.disk.has(etcd_binary); }

Systemd::Definition Systemd::read(const std::string& name) const {
  const auto& disk = node_.disk;
  const auto file = path::join(units_folder, name);
  const auto& text = disk.content(file);
  if (text.empty()) return {};
  Definition definition;
  const auto variables = unit::environment_file(text);
  if (variables.empty() || disk.has(variables))
    definition.pod = Pod::of_unit(unit::join_contents({text, variables.empty() ? "" : disk.content(variables)}));
  for (const auto& each : disk.list(file + ".d")) {
    const auto condition = text::cut(disk.content(path::join(file + ".d", each)), "ConditionPathExists=!").after;
    if (!condition.empty()) definition.unless = text::cut(condition, "\n").before;
  }
  return definition;
}

bool Systemd::may_start(const Definition& definition) const {
  return definition.pod && (definition.unless.empty() || !node_.disk.has(definition.unless));
}

Strings Systemd::set_to_start() const {
  Strings names;
  for (const auto& name : node_.disk.list(path::join(units_folder, "multi-user.target.wants"))) {
    if (may_start(read(name))) names.push_back(name);
  }
  return names;
}

void Systemd::boot() {
  if (!is_there() || std::exchange(is_booted_, true)) return;
  node_.disk.erase("/run");
  node_.disk.make_folders("/run/systemd/system");
  const auto wanted = set_to_start();
  for (auto& [name, service] : services_) service = {.loaded = read(name), .is_to_start = contains(wanted, name)};
  world_.invariants.check_one_unit(node_);
  run_jobs_soon(2s);
}

void Systemd::power_off() {
  const auto running = etcd();
  is_booted_ = has_timer_ = false;
  for (auto& [name, service] : services_) service = {};
  if (running) world_.raft.lose_power(*running);
}

EtcdPointer Systemd::etcd() const {
  for (const auto& [name, service] : services_) {
    if (service.process != 0) return world_.raft.find(service.process);
  }
  return nullptr;
}

bool Systemd::runs(const std::string& service) const { return services_.at(service).process != 0; }

std::vector<host::Process> Systemd::processes() const {
  const auto running = etcd();
  if (!running) return {};
  return {{.id = running->process,
           .program = etcd_binary,
           .arguments = running->pod->command,
           .folder = "/",
           .control_group = path::join("/system.slice", runs(our_service) ? our_service : their_service)}};
}

void Systemd::run_jobs_soon(Duration longest) {
  world_.scheduler.after(world_.random.between(longest / 10, longest), [this] { run_jobs(); });
}

// The two units are ordered, so a stop goes before a start.
void Systemd::run_jobs() {
  world_.mark_change();
  for (auto& [name, service] : services_) {
    if (!std::exchange(service.is_to_stop, false) || service.process == 0) continue;
    world_.write_as_client();
    world_.note(node_, "systemd stops " + name);
    if (!world_.command_on(node_)) world_.disturb();
    if (const auto running = world_.raft.find(std::exchange(service.process, 0))) world_.raft.stop(*running);
    return run_jobs_soon(50ms);
  }
  for (auto& [name, service] : services_) {
    if (std::exchange(service.is_to_start, false) && service.process == 0) launch(name, service);
  }
}

void Systemd::launch(const std::string& name, Service& service) {
  service.is_pausing = false;
  if (!may_start(service.loaded)) return;
  world_.note(node_, "systemd starts " + name);
  service.invocation = world_.next_number();
  const auto on_exit = [this, name, &service](int status, const std::string& line) {
    world_.note(node_, fmt::format("{} exits with {}: {}", name, status, line));
    world_.disturb();
    service.process = 0;
    service.exit_status = status;
    service.is_pausing = !service.is_to_stop;
    world_.scheduler.after(5s, [this, name, &service, invocation = service.invocation] {
      if (service.is_pausing && service.invocation == invocation) launch(name, service);
    });
  };
  node_.disk.make_folders(service.loaded.pod->data_dir);
  if (const auto running = world_.raft.start(node_, service.loaded.pod, on_exit)) service.process = running->process;
}

std::string Systemd::show(const std::string& name) {
  if (!services_.contains(name))
    return has_timer_ && name.ends_with(".timer") ? "ActiveState=active" : "ActiveState=inactive";
  const auto& service = services_.at(name);
  const auto now = read(name);
  const auto* state = service.is_to_stop && service.process != 0 ? "deactivating\nSubState=stop-sigterm"
                      : service.process != 0                     ? "active\nSubState=running"
                      : service.is_pausing                       ? "activating\nSubState=auto-restart"
                                                                 : "inactive\nSubState=dead";
  return fmt::format(
      "LoadState={}\nFragmentPath={}/{}\nSlice=system.slice\nUnitFileState={}\nNeedDaemonReload={}\nActiveState={}\n"
      "Job={}\nInvocationID={}\nMainPID={}\nExecMainStatus={}\n",
      service.loaded.pod ? "loaded" : "not-found", units_folder, name, now.pod ? "enabled" : "",
      now.pod != service.loaded.pod || now.unless != service.loaded.unless ? "yes" : "no", state,
      service.is_to_stop || service.is_to_start ? 1 : 0,
      service.invocation == 0 ? "" : std::to_string(service.invocation), service.process, service.exit_status);
}

std::string Systemd::control(const Process& caller, const Strings& words) {
  const auto& verb = words.at(1);
  const auto* name = first_where(
      words, [](const std::string& word) { return word.ends_with(".service") || word.ends_with(".timer"); });
  if (verb == "show") return show(*name);
  world_.detail(node_, [&] { return text::join(words, " "); });
  const auto found = name != nullptr ? services_.find(*name) : services_.end();
  const bool stops = verb == "stop" || verb == "restart";
  world_.invariants.before_systemctl(caller, stops && found != services_.end() && !found->second.is_to_stop
                                                 ? world_.raft.find(found->second.process)
                                                 : nullptr);
  if (verb == "daemon-reload") {
    for (auto& [each, service] : services_) service.loaded = read(each);
  } else if (name != nullptr && name->ends_with(".timer")) {
    has_timer_ = verb != "stop";
  } else if (found != services_.end() && (stops || verb == "start")) {
    auto& service = found->second;
    service.is_pausing = false;
    service.is_to_stop = service.process != 0 && (stops || service.is_to_stop);
    service.is_to_start = verb != "stop" && (service.process == 0 || service.is_to_stop);
    run_jobs_soon(service.is_to_stop ? 2s : 50ms);
  }
  return "";
}

}  // namespace etcdboot::sim
