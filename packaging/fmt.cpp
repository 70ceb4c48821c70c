// Debian 12 has no libfmt.a. This makes, from fmt's headers, the one function of that library that we call.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {

[[gnu::used]] std::string (*const vformat)(fmt::string_view, fmt::format_args) = fmt::vformat;

}  // namespace
