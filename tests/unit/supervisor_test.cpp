#include "lib/net/protobuf.hpp"
#include "lib/supervisor/services.hpp"
#include "lib/supervisor/static_pod/pods.hpp"
#include "lib/supervisor/static_pod/static_pod.hpp"
#include "lib/supervisor/systemd/systemd.hpp"
#include "tests/unit/heard.hpp"
#include "tests/unit/skipping_clock.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

using net::MessageWriter;
using supervisor::Location;
using supervisor::Patience;
using supervisor::Purpose;
using supervisor::TakesEffect;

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
  supervisor::Services services{root.files, host::real_system(), clock, runtime, events};
  supervisor::Supervisor& supervisor = services.supervisor;
  member::Spec member = Rendered(cluster_with("")).plan.member();

  Findings check() { return supervisor.check(member, Purpose::run_member, Patience::ask_once); }

  std::string start_fault() {
    supervisor.member().start(member);
    return error_of([&] { await(clock, events, 2min, [&] { return supervisor.member().launching(); }); });
  }
};

/// A third kind of definition, whose text is "script" and the member's name. It notes what it is asked to do.
class Script : public supervisor::Kind, supervisor::Format, supervisor::Service {
 public:
  static constexpr const char* file = "/etc/init.d/etcd";

  Script(const host::Files& files, Strings& calls) : files_(files), calls_(calls) {}

  static member::Spec named(const std::string& name) {
    return {{.file = file}, "script " + name, {}, "/usr/bin/etcd", "/usr/bin/etcd", {}, "", {}};
  }

 private:
  bool recognizes(const std::string& text) const override { return text.starts_with("script "); }
  member::Spec parse(const std::string& text, const std::string& /*source*/,
                     const supervisor::GetFacts& /*facts*/) const override {
    return named(text::cut(text, " ").after);
  }
  doc::Value to_value(const member::Spec& member) const override { return member.text(); }
  member::Spec with_flags(const member::Spec& member, const member::FlagChanges& /*changes*/) const override {
    return member;
  }
  bool runs_alike(const member::Spec& a, const member::Spec& b) const override { return a.text() == b.text(); }
  std::vector<member::PartChange> other_differences(const member::Spec& /*a*/,
                                                    const member::Spec& /*b*/) const override {
    return {};
  }
  supervisor::Adopted adopt(const member::Spec& /*installed*/, const render::Inputs& /*inputs*/,
                            const host::Facts& /*facts*/) const override {
    return {};
  }

  void start(const member::Spec& member) override { install(member, TakesEffect::now); }
  void stop(const member::Spec& running, Stop /*stop*/, Duration /*timeout*/) override {
    calls_.push_back("stop " + running.text());
    files_.remove(file);
  }
  void restart(const member::Spec& /*running*/, const member::Spec& next, Restart /*restart*/,
               Duration /*timeout*/) override {
    start(next);
  }
  std::optional<Pending> launching() override { return std::nullopt; }
  std::string exit_message() override { return "the script's log"; }

  const Format& format() const override { return *this; }
  Location locate() const override {
    return {file, files_.exists(file) ? Location::State::installed : Location::State::absent};
  }
  std::optional<std::string> installed() override { return files_.read(file); }
  Findings check(const member::Spec& /*member*/, Purpose purpose, Patience /*patience*/) override {
    if (purpose == Purpose::change_kind) calls_.emplace_back("check for a change of kind");
    return {};
  }
  supervisor::Status status(const member::Spec& /*member*/) override { return {.restarts = 7}; }
  supervisor::RestartTraits restart_traits() override { return {.outage_alone = "about 1 s"}; }
  Service& member() override { return *this; }
  void install(const member::Spec& member, TakesEffect /*when*/) override {
    calls_.push_back("install " + member.text());
    files_.write(file, member.text());
  }
  void grant_access() override { calls_.emplace_back("grant access"); }
  void fetch_program(const member::Spec& /*member*/, supervisor::OnMissing /*on_missing*/,
                     Duration /*timeout*/) override {}
  member::Spec start_helper(const member::Spec& member, const member::FlagChanges& /*changes*/) override {
    return member;
  }
  Service& helper() override { return *this; }
  void tidy(Duration /*timeout*/) override { calls_.emplace_back("tidy"); }

  const host::Files& files_;
  Strings& calls_;
};

struct HostWithScript {
  TemporaryRoot root;
  SkippingClock clock;
  Heard events;
  BareRuntime runtime{root.files};
  Strings calls;
  supervisor::Pods pods{root.files, host::real_system(), clock, runtime, events};
  supervisor::Supervisor supervisor{root.files, host::real_system(), kinds()};

  std::vector<std::unique_ptr<supervisor::Kind>> kinds() {
    std::vector<std::unique_ptr<supervisor::Kind>> list;
    list.push_back(supervisor::make_systemd(root.files, host::real_system(), clock, runtime, events));
    list.push_back(std::make_unique<Script>(root.files, calls));
    list.push_back(supervisor::make_static_pod(pods));
    return list;
  }
};

}  // namespace

TEST_CASE("a third kind of definition needs only a place in the list") {
  HostWithScript host;
  auto& supervisor = host.supervisor;
  const auto& files = host.root.files;
  const auto script = Script::named("a");
  const auto pod = Rendered(cluster_with("")).plan.member();
  CHECK(supervisor.describe_absence() == "neither " + pod.file() + " nor /etc/init.d/etcd is there");
  files.write(Script::file, script.text());

  SECTION("it is found, and gets the calls") {
    CHECK(supervisor.installed_member().value_or(pod).text() == "script a");
    CHECK(supervisor.file() == Script::file);
    CHECK(supervisor.status(script).restarts == 7);
    CHECK(supervisor.restart_traits(pod).outage(1) == "about 1 s");
    CHECK(supervisor.member().exit_message() == "the script's log");
    supervisor.grant_access();
    supervisor.tidy(0s);
    CHECK(host.calls == Strings{"grant access", "tidy"});
  }
  SECTION("its format is used for its members alone") {
    CHECK(supervisor.parse("script b", "state").file() == Script::file);
    CHECK(supervisor.format().to_value(script).str() == "script a");
    CHECK_FALSE(supervisor.format().runs_alike(script, pod));
  }
  SECTION("it is checked and stopped for a member of another kind, and the other way round") {
    supervisor.check(pod, Purpose::run_member, Patience::ask_once);
    supervisor.member().start(pod);
    CHECK(host.calls == Strings{"check for a change of kind", "stop script a"});
    CHECK(supervisor.installed() == pod.text());
    supervisor.member().restart(pod, script, supervisor::Service::Restart::quickly, 0s);
    CHECK_FALSE(files.exists(pod.file()));
    CHECK(supervisor.installed() == "script a");
  }
  SECTION("it is put back if the other kind cannot be installed") {
    files.write("/etc/kubernetes", "a file where the folder should be");
    CHECK_THROWS_AS(supervisor.install(pod, TakesEffect::now), Error);
    CHECK(host.calls == Strings{"stop script a", "install script a"});
  }
  SECTION("a second definition beside it keeps a member from starting, but not from stopping") {
    files.write(pod.file(), pod.text());
    CHECK_HAS(told(supervisor.check(script, Purpose::run_member)),
              pod.file() + " is a second etcd beside /etc/init.d/etcd");
    CHECK(supervisor.check(script, Purpose::stop_member).empty());
  }
}

TEST_CASE("a container that CRI-O never makes is a program that is missing") {
  Host host;
  SECTION("of the member") { CHECK_HAS(host.start_fault(), "CRI-O makes no container"); }
  SECTION("of a tool, so that the next is tried") {
    const auto ended = host.services.image_tools.run(
        host.member, {"etcdutl"}, {}, [] { return 0; }, 2min);
    CHECK(ended.value_or(supervisor::Ended()).is_missing);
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
    return text::has(told(host.check()), "DuplicateManifest");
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
    return host.check().back().command.str();
  };
  const std::string move = "mv --backup=numbered /etc/kubernetes/manifests/other.yaml /etc/kubernetes/";
  CHECK(advice("etcd") == move);
  host.root.files.write("/etc/kubernetes/manifests/etcd.yaml", host.member.text());
  CHECK(advice("etcd") == move + " && etcdboot apply --restart --local");
  CHECK(advice("etcd-old") == move);
}

TEST_CASE("an API server's manifest that has come while the old one was held back stays") {
  Host host;
  const auto& files = host.root.files;
  files.write("/etc/kubernetes/manifests/.kube-apiserver.yaml.held", "old");
  CHECK_HAS(told(host.services.api_server.findings()), "ApiServerHeld");
  files.write("/etc/kubernetes/manifests/kube-apiserver.yaml", "new");
  host.services.api_server.release(0s);
  CHECK(host.services.api_server.findings().empty());
  CHECK(files.read("/etc/kubernetes/manifests/kube-apiserver.yaml") == "new");
  CHECK(files.read(std::string(node::backups_dir) + "/" + files.list(node::backups_dir).at(0)) == "old");
}

}  // namespace etcdboot::test
