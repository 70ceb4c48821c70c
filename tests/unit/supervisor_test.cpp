#include "lib/net/protobuf.hpp"
#include "lib/supervisor/static_pod/static_pod.hpp"
#include "tests/unit/heard.hpp"
#include "tests/unit/skipping_clock.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

using net::MessageWriter;

/// A runtime that has a sandbox for each manifest, and makes no container.
class BareRuntime : public net::Transport {
 public:
  explicit BareRuntime(const host::Files& files) : files_(files) { files.write("/run/crio/crio.sock", ""); }

  std::unique_ptr<net::HttpClient> client(const net::Tls& /*tls*/) override { return std::make_unique<Client>(*this); }
  std::unique_ptr<Background> serve(const net::Url& /*listener*/, const net::Tls& /*tls*/,
                                    const net::Response& /*reply*/) override {
    return nullptr;
  }

  std::string name = "cri-o";
  bool has_image = true;

 private:
  struct Client : net::HttpClient {
    explicit Client(const BareRuntime& runtime) : runtime(runtime) {}
    net::Response send(const net::Request& request) override {
      const auto bytes = runtime.answer(request.url).bytes();
      return {200, std::string(4, '\0') + static_cast<char>(bytes.size()) + bytes, {{"grpc-status", "0"}}};
    }
    const BareRuntime& runtime;
  };

  MessageWriter answer(const std::string& url) const {
    MessageWriter reply;
    if (url.ends_with("/Version")) reply.text(2, name);
    if (url.ends_with("/ImageStatus") && has_image) reply.message(1, MessageWriter().text(1, "id"));
    for (const std::string pod : {"etcd", "etcdboot-helper"}) {
      if (url.ends_with("/ListPodSandbox") && files_.exists("/etc/kubernetes/manifests/" + pod + ".yaml"))
        reply.message(1, MessageWriter().message(2, MessageWriter().text(1, pod + "-cp1").text(2, "abc")));
    }
    return reply;
  }

  const host::Files& files_;
};

struct Host {
  TemporaryRoot root;
  SkippingClock clock;
  Heard events;
  BareRuntime runtime{root.files};
  std::unique_ptr<supervisor::Supervisor> pods =
      supervisor::make_static_pod(root.files, host::real_system(), clock, runtime, events);
  member::Spec member = Rendered(cluster_with("")).plan.member();

  std::string start_fault() {
    pods->member().start(member);
    return error_of([&] { await(clock, events, 2min, [&] { return pods->member().launching(); }); });
  }
};

}  // namespace

TEST_CASE("a container that CRI-O never makes is a program that is missing") {
  Host host;
  SECTION("of the member") { CHECK_HAS(host.start_fault(), "CRI-O makes no container"); }
  SECTION("of a tool, so that the next is tried") {
    const auto ended = host.pods->run_tool(
        host.member, {"etcdutl"}, {}, [] { return 0; }, 2min);
    CHECK_HAS(ended.value_or(supervisor::Ended()).cause, "not found");
    CHECK(host.root.files.list("/etc/kubernetes/manifests").empty());
  }
  SECTION("but not while the image is being pulled") {
    host.runtime.has_image = false;
    CHECK_HAS(host.start_fault(), "the kubelet to start etcd");
  }
  SECTION("nor under containerd, which would leave one") {
    host.runtime.name = "containerd";
    CHECK_HAS(host.start_fault(), "the kubelet to start etcd");
  }
}

TEST_CASE("another pod is a second member only by its name, its data or its port") {
  Host host;
  const auto is_refused = [&](const Strings& changes) {
    auto text = host.member.text();
    for (std::size_t i = 0; i < changes.size(); i += 2) text = text::replace_all(text, changes[i], changes[i + 1]);
    host.root.files.write("/etc/kubernetes/manifests/other.yaml", text);
    return text::has(told(host.pods->check(host.member, false)), supervisor::second_member_id);
  };
  const std::string own = "\n  name: etcd\n  namespace";
  const std::string events = "\n  name: etcd-events\n  namespace";
  CHECK(is_refused({"2380", "4003", "/var/lib/etcd", "/var/lib/events"}));
  CHECK(is_refused({own, events, "2380", "4003"}));
  CHECK(is_refused({own, events, "/var/lib/etcd", "/var/lib/events"}));
  CHECK_FALSE(is_refused({own, events, "2380", "4003", "/var/lib/etcd", "/var/lib/events"}));
}

TEST_CASE("the advice on a second pod restarts the member only if the kubelet would end it with that pod") {
  Host host;
  const auto advice = [&](const std::string& name) {
    host.root.files.write("/etc/kubernetes/manifests/other.yaml",
                          text::replace_all(host.member.text(), "\n  name: etcd\n", "\n  name: " + name + "\n"));
    return host.pods->check(host.member, false).back().command;
  };
  const std::string move = "mv --backup=numbered '/etc/kubernetes/manifests/other.yaml' /etc/kubernetes/";
  CHECK(advice("etcd") == move);
  host.root.files.write("/etc/kubernetes/manifests/etcd.yaml", host.member.text());
  CHECK(advice("etcd") == move + " && etcdboot apply --restart --local");
  CHECK(advice("etcd-old") == move);
}

TEST_CASE("an API server's manifest that has come while the old one was held back stays") {
  Host host;
  const auto& files = host.root.files;
  files.write("/etc/kubernetes/manifests/.kube-apiserver.yaml.held", "old");
  CHECK_HAS(told(host.pods->held_clients()), "ApiServerHeld");
  files.write("/etc/kubernetes/manifests/kube-apiserver.yaml", "new");
  host.pods->release_clients(0s);
  CHECK(host.pods->held_clients().empty());
  CHECK(files.read("/etc/kubernetes/manifests/kube-apiserver.yaml") == "new");
  CHECK(files.read(std::string(node::backups_dir) + "/" + files.list(node::backups_dir).at(0)) == "old");
}

}  // namespace etcdboot::test
