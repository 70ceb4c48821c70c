// For LD_PRELOAD: sends the process SIGKILL, or the signal whose number is KILL_SIGNAL, at one of these points.
//
//   KILL_AT_STEP=N           before its Nth step: a rename, the removal of a file that exists, or a message on stderr.
//                            etcdboot has one of these between any two of its changes.
//   KILL_AT="removing PATH"  before it removes that file
//   KILL_AT="removed PATH"   after it has removed that file
//   KILL_AT="wrote PATH"     after it has written that file
//   KILL_AT="stage NAME"     after it has saved its journal at that stage
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

namespace {

long number_in(const char* variable, long fallback) {
  const char* const setting = std::getenv(variable);
  return setting != nullptr ? std::strtol(setting, nullptr, 10) : fallback;
}

void strike() { static_cast<void>(std::raise(static_cast<int>(number_in("KILL_SIGNAL", SIGKILL)))); }

void step() {
  static std::atomic<long> left{number_in("KILL_AT_STEP", 0)};
  if (--left == 0) strike();
}

void reach(const std::string& point) {
  static const char* const wanted = std::getenv("KILL_AT");
  if (wanted != nullptr && point == wanted) strike();
}

std::string stage_in(const char* journal) {
  std::ifstream file(journal);
  std::string piece;
  while (std::getline(file, piece, '"') && piece != "stage") {
  }
  std::getline(file, piece, '"');  // The colon.
  std::getline(file, piece, '"');
  return piece;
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
  if (const int result = real<int(const char*, const char*)>("rename")(from, to); result != 0) return result;
  reach(std::string("wrote ") + to);
  if (std::string_view(to).ends_with("/journal.json")) reach("stage " + stage_in(to));
  return 0;
}

int unlink(const char* path) noexcept {
  if (access(path, F_OK) == 0) {
    step();
    reach(std::string("removing ") + path);
  }
  const int result = real<int(const char*)>("unlink")(path);
  if (result == 0) reach(std::string("removed ") + path);
  return result;
}

size_t fwrite(const void* data, size_t size, size_t count, FILE* stream) {
  if (stream == stderr) step();
  return real<size_t(const void*, size_t, size_t, FILE*)>("fwrite")(data, size, count, stream);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
