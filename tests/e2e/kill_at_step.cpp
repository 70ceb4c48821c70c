// For LD_PRELOAD: kills the process with SIGKILL just before its Nth step, N being KILL_AT_STEP. A step is a rename,
// the removal of a file that exists, or a message on stderr; etcdboot has one of these between any two of its changes.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

void step() {
  static const char* const setting = std::getenv("KILL_AT_STEP");
  static std::atomic<long> left{setting != nullptr ? std::strtol(setting, nullptr, 10) : 0};
  if (--left == 0) static_cast<void>(std::raise(SIGKILL));
}

// The programs that etcdboot runs are not under test.
[[gnu::constructor]] void spare_children() { unsetenv("LD_PRELOAD"); }

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's parameters have reserved names.
#pragma GCC visibility push(default)
extern "C" {

int rename(const char* from, const char* to) noexcept {
  step();
  return real<int(const char*, const char*)>("rename")(from, to);
}

int unlink(const char* path) noexcept {
  if (access(path, F_OK) == 0) step();
  return real<int(const char*)>("unlink")(path);
}

size_t fwrite(const void* data, size_t size, size_t count, FILE* stream) {
  if (stream == stderr) step();
  return real<size_t(const void*, size_t, size_t, FILE*)>("fwrite")(data, size, count, stream);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
