// A process's Transport and Resolver.
#include <fmt/core.h>

#include "lib/pki/certificate.hpp"
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

using Failure = net::TransportError::Kind;

/// A request, taken apart.
struct Target {
  net::Url url;
  std::string path;
  /// Such as `KV/Range`; "" for plain HTTP.
  std::string method;
  net::Message argument;
  bool requires_leader;

  explicit Target(const net::Request& request)
      : argument(request.grpc_body ? request.grpc_body->substr(5) : ""),
        requires_leader(contains(request.headers, "hasleader: true")) {
    const auto slash = request.url.find('/', request.url.find("//") + 2);
    if (request.unix_socket.empty()) url = net::Url::parse(request.url.substr(0, slash)).value_or(net::Url());
    path = request.url.substr(slash);
    if (request.grpc_body) method = path.substr(path.rfind('.') + 1);
  }
};

class FakeClient : public net::HttpClient {
 public:
  FakeClient(Process& process, net::Tls tls)
      : process_(process), world_(process.world), node_(process.node), tls_(std::move(tls)) {}

  net::Response send(const net::Request& request) override {
    const Target target(request);
    try {
      spend(world_.random.between(200us, 2ms));
      auto answer = route(request, target);
      if (answer.takes >= request.timeout) fail_after(request.timeout, Failure::unanswered, "no answer in time");
      spend(answer.takes);
      trace(request, [&] { return answer.is_success() ? "ok" : answer.response.headers["grpc-message"]; });
      if (request.on_data) request.on_data(std::exchange(answer.response.body, {}));
      return std::move(answer.response);
    } catch (const net::TransportError& error) {
      trace(request, [&] { return error.what(); });
      throw;
    }
  }

 private:
  template <class Outcome>
  void trace(const net::Request& request, Outcome outcome) {
    if (!process_.is_killed) world_.detail(node_, [&] { return request.url + ": " + outcome(); });
  }

  // The cluster lock's destructor calls etcd, with cancellation held. It can take an Error, and nothing else.
  void spend(Duration duration) {
    process_.wait(duration, true);
    if (!process_.is_killed) return process_.check();
    if (std::uncaught_exceptions() > 0 || !process_.is_due()) throw net::TransportError(Failure::not_sent, "killed");
    throw Killed();
  }

  void step() {
    try {
      process_.enter_step();
    } catch (...) {
      if (!process_.is_killed) throw;
    }
    if (process_.is_killed) spend({});
  }

  [[noreturn]] void fail_after(Duration duration, Failure kind, const std::string& what) {
    spend(duration);
    throw net::TransportError(kind, what);
  }

  [[noreturn]] void refuse() { throw net::TransportError(Failure::not_sent, "connection refused"); }

  Answer ask_runtime(const net::Request& request, const Target& target) {
    if (request.unix_socket != runtime_socket || node_.kubelet.runtime == Kubelet::Runtime::down) refuse();
    if (target.method == "ImageService/PullImage") world_.invariants.before_pull(process_);
    return node_.kubelet.answer(target.method, target.argument);
  }

  Answer route(const net::Request& request, const Target& target) {
    if (!request.unix_socket.empty()) return ask_runtime(request, target);
    const auto& url = target.url;
    if (url.port == 10248 && url.is_loopback()) {
      if (!node_.kubelet.is_up) refuse();
      return {{200, "ok", {}}};
    }
    if (url.port == 6443) {
      if (!node_.kubelet.runs_api_server()) refuse();
      return {net::Response{node_.etcd() ? 200 : 500, "", {}}};
    }
    if (is_change(target.method, target.argument)) {
      if (target.method.starts_with("Cluster/")) process_.reach(Trap::From::membership);
      step();
    }
    if (world_.address_of(url.host).empty()) fail_after({}, Failure::not_sent, "cannot resolve " + url.host);
    const auto* host = world_.reach(node_, url);
    if (host == nullptr) {
      if (connections_.erase(url.str()) > 0) fail_after(request.timeout, Failure::unanswered, "no answer in time");
      fail_after(std::min(request.timeout, request.connect_timeout), Failure::not_sent, "no connection in time");
    }
    for (const auto& listener : host->listeners) {
      if (!world_.listens({listener.url}, url)) continue;
      shake_hands(url, listener.tls, nullptr);
      return {listener.reply};
    }
    const auto etcd = world_.etcd_at(*host, url);
    if (!etcd) refuse();
    return ask_etcd(request, target, etcd);
  }

  void shake_hands(const net::Url& url, const net::Tls& server, const Node* source) {
    const auto fault = world_.handshake_fault(tls_, server, url, source);
    if (!fault.empty()) throw net::TransportError(Failure::certificate, fault);
  }

  Answer ask_etcd(const net::Request& request, const Target& target, const EtcdPointer& etcd) {
    const auto& url = target.url;
    const auto& pod = *etcd->pod;
    const bool is_peer_port = world_.listens(pod.peer_listeners, url);
    // The client port is bound early, and accepts nothing until the member is ready.
    if (!is_peer_port && !etcd->is_ready)
      fail_after(std::min(request.timeout, request.connect_timeout), Failure::not_sent, "no connection in time");
    if (const auto open = connections_.find(url.str()); open == connections_.end() || open->second != etcd->process) {
      shake_hands(url, etcd->tls(is_peer_port ? pod.peer_tls : pod.server_tls),
                  is_peer_port && etcd->node != &node_ ? &node_ : nullptr);
      connections_[url.str()] = etcd->process;
    }
    if (target.method.empty() || is_peer_port) {
      auto answer = answer_http(world_, *etcd, target.path, is_peer_port);
      const auto& shown = etcd->node->disk.content((is_peer_port ? pod.peer_tls : pod.server_tls).certificate);
      if (request.wants_certificate)
        answer.response.certificate = pki::Certificate::parse(shown).value_or(pki::Certificate()).pem;
      return answer;
    }
    const bool changes = is_change(target.method, target.argument);
    const auto loss = changes ? std::exchange(process_.loss, Loss::none) : Loss::none;
    world_.invariants.before_call(process_, *etcd, target.method, target.argument);
    if (loss == Loss::late) deliver_late(target, etcd);
    if (loss == Loss::late || loss == Loss::request) return {{}, request.timeout};
    auto answer = answer_client(world_, *etcd, target.method, target.argument, target.requires_leader);
    if (loss == Loss::reply) answer.takes = request.timeout;
    world_.invariants.after_call(process_, *etcd, target.method, target.argument, answer);
    if (changes) step();
    return answer;
  }

  // A proposal can wait in a queue for longer than its caller does.
  void deliver_late(const Target& target, const EtcdPointer& etcd) {
    world_.scheduler.after(world_.random.between(8s, 25s), [&world = world_, target, etcd] {
      if (!etcd->is_running) return;
      world.note(*etcd->node, "a late " + target.method + " arrives");
      world.disturb();
      answer_client(world, *etcd, target.method, target.argument, true);
    });
  }

  Process& process_;
  World& world_;
  Node& node_;
  net::Tls tls_;
  /// The etcd process at the other end, by URL.
  std::map<std::string, int> connections_;
};

class Serving : public Background {
 public:
  Serving(Process& process, const net::Url& url, const net::Tls& tls, const net::Response& reply)
      : process_(process), number_(process.world.next_number()) {
    process.node.listeners.push_back({url, tls, reply, process.id, number_});
    process.world.mark_change();
  }
  ~Serving() override {
    std::erase_if(process_.node.listeners, [&](const Listener& each) { return each.number == number_; });
    process_.world.mark_change();
  }

 private:
  Process& process_;
  int number_;
};

class FakeTransport : public net::Transport {
 public:
  explicit FakeTransport(Process& process) : process_(process) {}

  std::unique_ptr<net::HttpClient> client(const net::Tls& tls) override {
    return std::make_unique<FakeClient>(process_, tls);
  }

  std::unique_ptr<Background> serve(const net::Url& listener, const net::Tls& tls,
                                    const net::Response& reply) override {
    process_.enter_step();
    if (const auto fault = process_.world.bind_fault(process_.node, listener); !fault.empty())
      throw Error("cannot listen on " + listener.host_port() + ": " + fault);
    process_.world.detail(process_.node, [&] { return "listens on " + listener.str(); });
    return std::make_unique<Serving>(process_, listener, tls, reply);
  }

 private:
  Process& process_;
};

class FakeResolver : public net::Resolver {
 public:
  explicit FakeResolver(Process& process) : process_(process), world_(process.world) {}

  net::Names look_up(const Strings& names) override {
    net::Names found;
    const bool answers = names.empty() || ask();
    for (const auto& name : names) {
      const auto ip = answers ? net::Ip::parse(world_.address_of(name)) : std::nullopt;
      found.answers[name] =
          ip ? net::Resolved{{*ip}} : net::Resolved{{}, answers ? "no such name" : "no answer in time", !answers};
    }
    return found;
  }

  net::SrvAnswer look_up_peers(const std::string& /*domain*/, const std::string& service_name) override {
    if (!ask()) return {{}, "no answer in time"};
    return {service_name.empty() ? world_.srv_records : net::Urls()};
  }

 private:
  bool ask() {
    const bool answers = !world_.is_dns_down;
    process_.wait(answers ? 1ms : 2500ms);
    process_.enter_call();
    return answers;
  }

  Process& process_;
  World& world_;
};

}  // namespace

std::unique_ptr<net::Transport> make_transport(Process& process) { return std::make_unique<FakeTransport>(process); }

std::unique_ptr<net::Resolver> make_resolver(Process& process) { return std::make_unique<FakeResolver>(process); }

}  // namespace etcdboot::sim
