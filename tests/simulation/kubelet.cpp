#include "tests/simulation/kubelet.hpp"

#include <fmt/core.h>

#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

constexpr const char* kubelet_conf = "/etc/kubernetes/kubelet.conf";

// Only the times tell which of a node's logs is the newest.
std::string log_line(const World& world, const std::string& message) {
  const auto second = text::cut(text::format_time(world.date()), "Z").before;
  return fmt::format("{}.{:09}Z stderr F {}\n", second, world.now() % 1s / 1ns, message);
}

net::MessageWriter label(const std::string& key, const std::string& value) {
  return net::MessageWriter().text(1, "io.kubernetes.pod." + key).text(2, value);
}

}  // namespace

void Kubelet::notice() {
  if (std::exchange(is_reading_due_, true)) return;
  world_.scheduler.after(world_.random.between(10ms, 900ms), [this] { read_manifests(); });
}

void Kubelet::read_manifests() {
  is_reading_due_ = false;
  if (!node_.is_on || !is_up) return;
  for (auto& worker : workers_) {
    worker.wanted = Pod::parse(node_.disk.content(fmt::format("{}/{}.yaml", manifests_folder, worker.name)));
    const bool is_outdated = worker.pod && (!worker.wanted || worker.wanted->uid != worker.pod->uid);
    if (!worker.is_waiting || (is_outdated && worker.is_backing_off)) step(worker);
  }
}

void Kubelet::power_off() {
  for (auto& worker : workers_) {
    const auto process = worker.containers.empty() ? 0 : worker.containers.back().process;
    worker = {worker.name};
    if (const auto etcd = world_.raft.find(process)) world_.raft.lose_power(*etcd);
  }
}

EtcdPointer Kubelet::etcd() const {
  const auto& containers = workers_.front().containers;
  return containers.empty() ? nullptr : world_.raft.find(containers.back().process);
}

void Kubelet::add_api_server(bool has_balancer) {
  const auto endpoint = node_.addresses.front() + ":6443";
  auto& disk = node_.disk;
  disk.write("/proc/1/comm", "kubelet\n");
  disk.write("/proc/1/cmdline", text::join({"kubelet", "--kubeconfig", kubelet_conf}, std::string(1, '\0')));
  disk.write(kubelet_conf, fmt::format("{{kind: Config, clusters: [{{name: c, cluster: {{server: 'https://{}'}}}}]}}",
                                       has_balancer ? "10.0.0.254:6443" : endpoint));
  disk.write(
      api_server_manifest,
      fmt::format("kind: Pod\nmetadata:\n  name: kube-apiserver\n  annotations:\n"
                  "    kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint: {}\n"
                  "spec: {{containers: [{{name: kube-apiserver, image: 'api:1', command: [kube-apiserver]}}]}}\n",
                  endpoint));
  notice();
}

bool Kubelet::runs_api_server() const {
  const auto& worker = workers_.back();
  return !worker.is_ending && !worker.containers.empty() && !worker.containers.back().has_exited;
}

bool Kubelet::lacks_api_server() const { return node_.disk.has(kubelet_conf) && !node_.disk.has(api_server_manifest); }

bool Kubelet::is_busy() const {
  return is_reading_due_ ||
         std::ranges::any_of(workers_, [](const Worker& each) { return each.is_waiting && !each.is_backing_off; });
}

void Kubelet::step_after(Worker& worker, Duration low, Duration high) {
  worker.is_waiting = true;
  worker.timer = world_.next_number();
  world_.scheduler.after(world_.random.between(low, high), [this, &worker, timer = worker.timer] {
    if (worker.timer == timer) step(worker);
  });
}

void Kubelet::step(Worker& worker) {
  worker.timer = 0;
  worker.is_waiting = worker.is_backing_off = false;
  if (!works()) return;
  world_.mark_change();
  if (worker.is_ending) return end_pod(worker);
  if (worker.pod && (!worker.wanted || worker.wanted->uid != worker.pod->uid)) {
    worker.is_ending = true;
    // An API server waits for its watches until it is killed.
    if (&worker == &workers_.back()) return step_after(worker, 30s, 31s);
    return step_after(worker, 50ms, world_.random.percent(10) ? 12s : 1s);
  }
  if (!worker.pod && worker.wanted) {
    worker.pod = worker.wanted;
    worker.has_sandbox = true;
    worker.back_off = {};
    // It first replaces the mirror pod, and waits for that on an API server that has no etcd.
    if (runs_api_server() && !etcd()) return step_after(worker, 34s, 35s);
    return step_after(worker, 200ms, 900ms);
  }
  const bool is_due =
      worker.pod && (worker.containers.empty() || (worker.containers.back().has_exited && worker.pod->restarts));
  if (is_due && !worker.pod->image.ends_with(missing_tag)) start_container(worker);
}

// First the process ends, then the sandbox, and then the container is removed.
void Kubelet::end_pod(Worker& worker) {
  if (!worker.containers.empty() && !worker.containers.back().has_exited) {
    world_.write_as_client();
    auto& container = worker.containers.back();
    container.has_exited = true;
    world_.note(node_, "the kubelet stops " + worker.name);
    if (!world_.command_on(node_) && &worker != &workers_.back()) world_.disturb();
    if (const auto etcd = world_.raft.find(container.process)) world_.raft.stop(*etcd);
    return step_after(worker, 100ms, 400ms);
  }
  if (std::exchange(worker.has_sandbox, false)) return step_after(worker, 300ms, 1s);
  worker.containers.clear();
  worker.pod.reset();
  worker.is_ending = false;
  // A manifest that is there before the old pod is gone waits for the kubelet's next round.
  if (worker.wanted) step_after(worker, 12s, 15s);
}

void Kubelet::start_container(Worker& worker) {
  const auto pod = worker.pod;
  const auto number = world_.next_number();
  const auto log =
      fmt::format("/var/log/pods/kube-system_{}-{}_{}/etcd/{}.log", worker.name, node_.name, pod->uid, number);
  if (worker.containers.size() > 1) {
    node_.disk.erase(worker.containers.front().log_path);
    worker.containers.erase(worker.containers.begin());
  }
  worker.containers.push_back({fmt::format("container{}", number), log});
  images_.insert(pod->image);
  node_.disk.write(log, log_line(world_, R"({"level":"info","msg":"starting"})"));
  if (&worker == &workers_.back()) return;
  if (!pod->data_dir.empty()) {
    node_.disk.make_folders(pod->data_dir);
    const auto etcd = world_.raft.start(
        node_, pod, [this, &worker](int status, const std::string& line) { on_exit(worker, status, line); });
    if (etcd) worker.containers.back().process = etcd->process;
  } else if (contains(pod->command, "restore")) {
    const auto fault = world_.run_restore_tool(node_, pod->command);
    on_exit(worker, fault.empty() ? 0 : 1, fault);
  } else {
    on_exit(worker, 0, "etcd Version: " + pod->version.str());
  }
}

void Kubelet::on_exit(Worker& worker, int status, const std::string& last_line) {
  auto& container = worker.containers.back();
  container.has_exited = true;
  container.status = status;
  if (const auto log = node_.disk.find(container.log_path)) log->content += log_line(world_, last_line);
  if (worker.back_off < 20s) world_.note(node_, fmt::format("{} exits with {}: {}", worker.name, status, last_line));
  if (container.process != 0) world_.disturb();
  world_.mark_change();
  if (worker.is_ending || !worker.pod->restarts) return;
  step_after(worker, worker.back_off + 300ms, worker.back_off + 1s);
  worker.is_backing_off = true;
  worker.back_off = std::clamp<Duration>(worker.back_off * 2, 10s, 40s);
}

Answer Kubelet::stop_container(const std::string& id) {
  if (auto& helper = workers_.at(1).containers; !helper.empty() && helper.back().id == id) {
    helper.back().has_exited = true;
    if (const auto etcd = world_.raft.find(helper.back().process)) world_.raft.stop(*etcd);
    return Answer::grpc({});
  }
  auto& worker = workers_.back();
  if (worker.containers.empty() || worker.containers.back().id != id) {
    const auto& members = workers_.front().containers;
    if (!members.empty() && members.back().id == id)
      world_.fail("only the kubelet stops the member", "a command stops " + id);
  } else if (!std::exchange(worker.containers.back().has_exited, true)) {
    world_.mark_change();
    step_after(worker, 100ms, 1s);
  }
  return Answer::grpc({});
}

Answer Kubelet::list_containers() const {
  net::MessageWriter reply;
  for (const auto& worker : workers_) {
    for (const auto& container : worker.containers) {
      const auto name = &worker == &workers_.back() ? worker.name : "etcd";
      auto item = net::MessageWriter().text(1, container.id).message(3, net::MessageWriter().text(1, name));
      item.number(6, container.has_exited ? 2 : 1).message(8, label("uid", worker.pod->uid));
      reply.message(1, item.message(8, label("name", worker.name + "-" + node_.name)));
    }
  }
  return Answer::grpc(reply);
}

Answer Kubelet::list_sandboxes() const {
  net::MessageWriter reply;
  for (const auto& worker : workers_) {
    if (!worker.pod) continue;
    const auto metadata = net::MessageWriter().text(1, worker.name + "-" + node_.name).text(2, worker.pod->uid);
    reply.message(1, net::MessageWriter().message(2, metadata).number(3, worker.has_sandbox ? 0 : 1));
  }
  return Answer::grpc(reply);
}

Answer Kubelet::container_status(const std::string& id) const {
  for (const auto& worker : workers_) {
    for (const auto& container : worker.containers) {
      if (container.id != id) continue;
      const auto status = net::MessageWriter().number(7, static_cast<std::uint64_t>(container.status));
      return Answer::grpc(net::MessageWriter().message(1, net::MessageWriter(status).text(15, container.log_path)));
    }
  }
  return Answer::grpc_error(5, "container not found");
}

Answer Kubelet::answer(const std::string& method, const net::Message& argument) {
  if (runtime == Runtime::failing) return Answer::grpc_error(2, "server is not initialized yet");
  if (method == "RuntimeService/Version") return Answer::grpc(net::MessageWriter().text(1, "0.1.0"));
  if (method == "RuntimeService/ListContainers") return list_containers();
  if (method == "RuntimeService/ListPodSandbox") return list_sandboxes();
  if (method == "RuntimeService/ContainerStatus") return container_status(argument.text(1));
  if (method == "RuntimeService/StopContainer") return stop_container(argument.text(1));
  const auto image = argument.message(1).text(1);
  if (method == "ImageService/ImageStatus") {
    if (!images_.contains(image)) return Answer::grpc({});
    return Answer::grpc(net::MessageWriter().message(1, net::MessageWriter().text(1, image)));
  }
  if (method != "ImageService/PullImage") world_.fail("simulator", "the fake runtime lacks " + method);
  if (image.ends_with(missing_tag)) return Answer::grpc_error(5, "failed to resolve " + image + ": not found");
  images_.insert(image);
  return Answer::grpc(net::MessageWriter().text(1, image));
}

}  // namespace etcdboot::sim
