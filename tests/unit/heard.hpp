#pragma once

#include "lib/diag/events.hpp"
#include "lib/text/strings.hpp"

namespace etcdboot::test {

/// Keeps the steps, shows nothing, and says no.
class Heard : public Events {
 public:
  void enter_phase(const std::string& /*name*/) override {}
  void step(const std::string& text) override { steps.push_back(text); }
  void detail(const std::string& /*text*/) override {}
  void notice(const Notice& /*notice*/) override {}
  void progress(std::uint64_t /*done*/, std::uint64_t /*total*/) override {}
  bool confirm(const std::string& /*question*/) override { return false; }

  Strings steps;
};

}  // namespace etcdboot::test
