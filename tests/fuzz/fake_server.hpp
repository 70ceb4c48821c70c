#pragma once

#include <stdexcept>

#include "lib/net/network.hpp"
#include "tests/unit/heard.hpp"

namespace etcdboot::test {

/// A network on which one function answers every request. No socket is opened, and no pause takes time.
class FakeServer : net::Transport, Cancellation, Clock {
 public:
  using Answer = std::function<net::Response(const net::Request&)>;

  explicit FakeServer(Answer answer) : Clock(static_cast<Cancellation&>(*this)), answer_(std::move(answer)) {}
  net::Network network() { return {*this, *this, all_permissions, events_}; }

 private:
  struct Client : net::HttpClient {
    explicit Client(const Answer& answer) : answer(answer) {}
    net::Response send(const net::Request& request) override { return answer(request); }

    const Answer& answer;
  };

  std::unique_ptr<net::HttpClient> client(const net::Tls& /*tls*/) override {
    return std::make_unique<Client>(answer_);
  }
  std::unique_ptr<Background> serve(const net::Url& /*listener*/, const net::Tls& /*tls*/,
                                    const net::Response& /*reply*/) override {
    throw std::logic_error("the fake server cannot listen");
  }

  void catch_signals() override {}
  Duration elapsed() const override { return elapsed_; }
  std::time_t now() const override { return 1'800'000'000; }
  void run_together(const std::vector<Task>& tasks) override {
    for (const auto& task : tasks) task();
  }
  std::unique_ptr<Background> repeat(Duration /*interval*/, Task /*task*/) override {
    throw std::logic_error("the fake server repeats nothing");
  }
  void sleep(Duration duration) override { elapsed_ += duration; }

  Answer answer_;
  Heard events_;
  Duration elapsed_{};
};

}  // namespace etcdboot::test
