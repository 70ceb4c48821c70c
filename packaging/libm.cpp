// All that we and our libraries call in libm, on any machine. It is loaded at first use: a render has no need of it.
#include <dlfcn.h>

#include <cfenv>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace {

template <auto& function>
auto* in_libm(const char* name) {
  static auto* const real = [&] {
    auto* library = dlopen("libm.so.6", RTLD_NOW);
    auto* found = library != nullptr ? dlsym(library, name) : nullptr;
    if (found == nullptr) {
      std::fprintf(stderr, "error: %s\n", dlerror());
      std::abort();
    }
    return reinterpret_cast<decltype(&function)>(found);
  }();
  return real;
}

}  // namespace

extern "C" {
int fegetround() noexcept { return in_libm<fegetround>("fegetround")(); }
int fesetround(int rounding_direction) noexcept { return in_libm<fesetround>("fesetround")(rounding_direction); }
double fmod(double x, double y) noexcept { return in_libm<fmod>("fmod")(x, y); }
long double floorl(long double x) noexcept { return in_libm<floorl>("floorl")(x); }
long double roundl(long double x) noexcept { return in_libm<roundl>("roundl")(x); }
}
