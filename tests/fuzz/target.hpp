#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "lib/diag/error.hpp"

/// Each target defines this function. Any input may cause an Error; every other failure is a bug.
void fuzz_one(std::string_view input);

inline void must(bool holds) {
  if (!holds) std::abort();
}

/// Whether `call` ends without an Error.
template <class Call>
bool succeeds(Call call) {
  try {
    call();
    return true;
  } catch (const etcdboot::Error&) {
    return false;
  }
}

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  succeeds([&] { fuzz_one({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
