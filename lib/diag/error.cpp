#include "lib/diag/error.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <tuple>

namespace etcdboot {
namespace {

// More than a person reads; the bound keeps a hostile file from filling memory with messages.
constexpr std::size_t most_messages = 500;

}  // namespace

std::string Origin::str() const { return line > 0 ? source + ":" + std::to_string(line) : source; }

std::string Problem::str() const { return origin.source.empty() ? what : origin.str() + ": " + what; }

Error::Error(Exit status, std::vector<Problem> problems)
    : std::runtime_error(problems.at(0).str()), status_(status), problems_(std::move(problems)) {}

Error::Error(Exit status, std::string what, std::string fix)
    : Error(status, std::vector<Problem>{{Origin(), std::move(what), std::move(fix)}}) {}

Error::Error(Exit status, ProblemId id, std::string what, std::string fix)
    : Error(status, std::vector<Problem>{{Origin(), std::move(what), std::move(fix), id}}) {}

Error::Error(std::string what, std::string fix) : Error(Exit::failed, std::move(what), std::move(fix)) {}

Error Error::followed_by(std::string what, std::string fix) const {
  auto all = problems_;
  all.push_back({Origin(), std::move(what), std::move(fix), ProblemId::outcome});
  return {status_, std::move(all)};
}

Error system_failure(const std::string& action) {
  const int code = errno;
  const char* fix = code == EACCES || code == EPERM    ? "run as root"
                    : code == ENOSPC || code == EDQUOT ? "free some space there, then run the command again"
                                                       : "";
  return {Exit::failed, ProblemId::system, "cannot " + action + ": " + std::generic_category().message(code), fix};
}

void Diagnostics::refuse(Origin origin, std::string what, std::string fix, ProblemId id) {
  const auto same = [&](const Problem& other) { return other.origin == origin && other.what == what; };
  if (problems.size() >= most_messages || std::any_of(problems.begin(), problems.end(), same)) return;
  problems.push_back({std::move(origin), std::move(what), std::move(fix), id});
}

void Diagnostics::refuse_by_rule(ProblemId rule, Origin origin, const std::string& what, std::string fix) {
  refuse(std::move(origin), what + " [" + name_of(rule) + "]", std::move(fix), rule);
}

void Diagnostics::warn(Origin origin, std::string what) {
  if (notices.size() < most_messages) notices.push_back({true, std::move(origin), std::move(what)});
}

void Diagnostics::note(Origin origin, std::string what) {
  if (notices.size() < most_messages) notices.push_back({false, std::move(origin), std::move(what)});
}

void Diagnostics::raise(Exit status) const {
  if (problems.empty()) return;
  auto sorted = problems;
  std::stable_sort(sorted.begin(), sorted.end(), [](const Problem& a, const Problem& b) {
    return std::tie(a.origin.source, a.origin.line) < std::tie(b.origin.source, b.origin.line);
  });
  throw Error(status, std::move(sorted));
}

}  // namespace etcdboot
