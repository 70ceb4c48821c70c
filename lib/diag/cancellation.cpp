#include "lib/diag/cancellation.hpp"

#include <csignal>

namespace etcdboot {
namespace {

class Signals : public Cancellation {
 public:
  void catch_signals() override {
    struct sigaction action {};
    action.sa_handler = [](int) { signals().request(); };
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
};

}  // namespace

Interrupted::Interrupted() : Error(Exit::failed, ProblemId::interrupted, "interrupted by a signal", "") {}

Cancellation& signals() {
  static Signals instance;
  return instance;
}

}  // namespace etcdboot
