#include "lib/diag/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <thread>

namespace etcdboot {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<bool> signalled{false};
std::atomic<int> holds{0};

}  // namespace

void catch_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before {};
    sigaction(number, nullptr, &before);
    const bool under_nohup = number == SIGHUP && before.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(number, &action, nullptr);
  }
  action.sa_handler = SIG_IGN;
  sigaction(SIGPIPE, &action, nullptr);
  sigaction(SIGXFSZ, &action, nullptr);
}

bool is_interrupted() { return signalled && holds == 0; }

void check_interrupt() {
  if (is_interrupted()) throw Interrupted();
}

void pause_for(Duration duration) {
  check_interrupt();
  std::this_thread::sleep_for(duration);
  check_interrupt();
}

HoldSignals::HoldSignals() { ++holds; }
HoldSignals::~HoldSignals() { --holds; }

}  // namespace etcdboot
