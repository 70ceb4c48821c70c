#include "lib/kube/runtime.hpp"

namespace etcdboot::kube {
namespace {

using net::MessageWriter;

MessageWriter in_kube_system() { return MessageWriter().text(1, "io.kubernetes.pod.namespace").text(2, "kube-system"); }

MessageWriter image_request(const std::string& image) {
  return MessageWriter().message(1, MessageWriter().text(1, image));
}

// The kubelet makes a static pod's uid a hash, where other pods have a UUID.
bool is_static(const std::string& uid) { return !text::has(uid, "-"); }

}  // namespace

Runtime::Runtime(net::Transport& transport, std::string socket, std::string package)
    : socket_(std::move(socket)), package_(std::move(package)), http_(transport.client({})) {}

std::optional<Runtime> Runtime::find(net::Transport& transport, const host::Files& files, const Kubelet& kubelet) {
  Strings sockets{"/run/containerd/containerd.sock", "/run/crio/crio.sock", "/run/cri-dockerd.sock"};
  if (!kubelet.runtime_socket.empty()) sockets = {kubelet.runtime_socket};
  for (const auto& socket : sockets) {
    for (const auto* package : {"runtime.v1", "runtime.v1alpha2"}) {
      if (!files.exists(socket)) break;
      try {
        Runtime runtime(transport, files.real(socket), package);
        runtime.name_ = runtime.call("RuntimeService/Version", {}, 3s).text(2);
        return runtime;
      } catch (const net::GrpcError&) {
        continue;
      } catch (const net::TransportError&) {
        break;
      }
    }
  }
  return std::nullopt;
}

net::Message Runtime::call(const char* method, const MessageWriter& argument, Duration limit) {
  net::Request request{"http://localhost/" + package_ + "." + method, limit};
  request.unix_socket = socket_;
  return net::grpc_call(*http_, request, argument);
}

std::vector<Runtime::Container> Runtime::containers(const IsPod& is_pod, const std::string& name) {
  constexpr std::uint64_t running = 1;
  constexpr std::uint64_t exited = 2;
  std::vector<Container> found;
  const auto request = MessageWriter().message(1, MessageWriter().message(4, in_kube_system()));
  for (const auto& each : call("RuntimeService/ListContainers", request).messages(1)) {
    std::map<std::string, std::string> labels;
    for (const auto& label : each.messages(8)) labels[label.text(1)] = label.text(2);
    const auto& uid = labels["io.kubernetes.pod.uid"];
    if (each.message(3).text(1) != name || !is_static(uid) || !is_pod(labels["io.kubernetes.pod.name"])) continue;
    found.push_back({each.text(1), each.number(6) == running, each.number(6) == exited, uid});
  }
  return found;
}

Strings Runtime::sandboxes(const IsPod& is_pod) {
  constexpr std::uint64_t ready = 0;
  Strings uids;
  const auto request = MessageWriter().message(1, MessageWriter().message(3, in_kube_system()));
  for (const auto& each : call("RuntimeService/ListPodSandbox", request).messages(1)) {
    const auto metadata = each.message(2);
    if (each.number(3) == ready && is_static(metadata.text(2)) && is_pod(metadata.text(1)))
      uids.push_back(metadata.text(2));
  }
  return uids;
}

Runtime::ExitStatus Runtime::exit_status(const std::string& container_id) {
  const auto status = call("RuntimeService/ContainerStatus", MessageWriter().text(1, container_id)).message(1);
  return {static_cast<int>(status.number(7)), status.text(11), status.text(15)};
}

void Runtime::stop(const std::string& container_id, Duration grace) {
  call("RuntimeService/StopContainer",
       MessageWriter().text(1, container_id).number(2, static_cast<std::uint64_t>(grace / 1s)));
}

bool Runtime::has_image(const std::string& image) {
  return !call("ImageService/ImageStatus", image_request(image)).view(1).empty();
}

void Runtime::pull(const std::string& image, Duration limit) {
  call("ImageService/PullImage", image_request(image), limit);
}

}  // namespace etcdboot::kube
