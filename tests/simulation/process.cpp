#include "tests/simulation/process.hpp"

#include <fmt/core.h>

#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

class FakeStreams : public cmd::Streams {
 public:
  explicit FakeStreams(Process& process) : process_(process) {}

  void write_output(const std::string& text) override {
    if (!process_.is_killed) process_.output += text;
  }
  void write_message(const std::string& text) override {
    if (process_.is_killed) return;
    process_.messages += text;
    process_.world.detail(process_.node, [&] { return "> " + text::trim(text); });
  }
  bool is_output_shown() const override { return false; }
  bool shows_progress() const override { return false; }
  std::string read_secret(const std::string& /*prompt*/) override { return ""; }
  std::string read_answer() override {
    process_.has_asked = true;
    return "";
  }

 private:
  Process& process_;
};

}  // namespace

bool Command::may_ask() const {
  return refounds() || verb == "apply" || verb == "adopt" || verb == "reset" || verb == "defrag" ||
         verb == "member remove" || verb == "keys restore" || verb == "certs revoke" ||
         verb == "certs rotate-ca finish" || verb == "certs rotate-ca abort";
}

bool Command::may_change() const { return !only_looks() && (form == Form::confirmed || form == Form::unconfirmed); }

Strings Command::words() const {
  auto words = text::words(verb);
  append(words, arguments);
  if (may_ask() && form != Form::unconfirmed) words.emplace_back("--force");
  if (form == Form::dry) words.emplace_back("--dry-run");
  if (form == Form::rooted) append(words, {"--rootfs", copy_root});
  if (!has("--timeout") && verb != "timer disable") append(words, {"--timeout", "20s"});
  append(words, {"-o", "json"});
  return words;
}

Process::Process(World& world, Node& node, Command command)
    : world(world),
      node(node),
      command(std::move(command)),
      id(world.next_number()),
      started_at(world.now()),
      clock_jump(this->command.renews() ? std::exchange(node.clock_jump, {}) : Duration()) {}

void Process::start(std::function<Exit(const cmd::Platform&)> body) {
  spawn([this, body = std::move(body)] {
    FakeStreams streams(*this);
    try {
      status = body({*make_disk(*this), *make_system(*this), *make_clock(*this), *make_resolver(*this),
                     *make_transport(*this), streams});
    } catch (const Killed&) {
      status = Exit::failed;
    } catch (const std::exception& error) {
      if (!is_killed) world.fail("no command crashes", error.what());
    }
    has_ended = true;
    world.on_end(*this);
  });
}

std::shared_ptr<Fiber> Process::spawn(Scheduler::Task task) {
  std::erase_if(fibers_, [](const auto& fiber) { return Scheduler::has_ended(*fiber); });
  return fibers_.emplace_back(world.scheduler.spawn(std::move(task)));
}

void Process::wake() {
  for (const auto& fiber : fibers_) world.scheduler.wake(fiber);
}

void Process::kill() {
  if (!is_alive()) return;
  is_killed = true;
  request();
  std::erase_if(node.listeners, [&](const Listener& listener) { return listener.process == id; });
  world.disturb();
  wake();
}

void Process::interrupt() {
  if (!catches_signals_) return kill();
  is_interrupted = true;
  request();
  wake();
}

void Process::freeze(Duration duration) { frozen_until_ = world.now() + duration; }

void Process::reach(Trap::From mark) {
  if (trap.from == mark) trap.from = Trap::From::start;
}

void Process::wait(Duration duration, bool can_be_cancelled) {
  const auto end = world.now() + duration;
  while (!is_killed) {
    const auto until = std::max(can_be_cancelled && is_due() ? Duration() : end, frozen_until_);
    if (world.now() >= until) break;
    world.scheduler.wait_until(until);
  }
}

void Process::enter_call() {
  wait(world.random.between(10us, 100us));
  if (!is_killed) return;
  if (std::uncaught_exceptions() > 0) throw Error("the process has been killed");
  throw Killed();
}

void Process::enter_step() {
  wait(world.random.between(100us, 3ms));
  if (trap.spring && !is_killed && trap.from == Trap::From::start && trap.steps-- == 0)
    std::exchange(trap.spring, {})();
  enter_call();
}

}  // namespace etcdboot::sim
