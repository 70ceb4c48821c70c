#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "lib/diag/error.hpp"

/// Each target defines this. An Error is a fair answer to any input; all else is a finding.
void fuzz_one(std::string_view input);

inline void must(bool holds) {
  if (!holds) std::abort();
}

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    fuzz_one({reinterpret_cast<const char*>(data), size});
  } catch (const etcdboot::Error&) {
    return 0;
  }
  return 0;
}
