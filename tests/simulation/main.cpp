// The simulator's command line.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "tests/simulation/contract.hpp"
#include "tests/simulation/scenario.hpp"

namespace etcdboot::sim {
namespace {

constexpr const char* usage = R"(Usage:
  simulate --seeds FROM COUNT   run these seeds; print each failure, and counts of what was exercised
  simulate --trust FROM COUNT   likewise for the seeds from there that revoke and rotate, which are each 20th
  simulate --resets FROM COUNT  likewise for a story in which a node is reset during a pass of maintain
  simulate --adoptions FROM COUNT
                                likewise for another tool's cluster, whose members are adopted and given back
  simulate --adoptions N        replay one of those seeds with its full trace
  simulate --dry-runs FROM COUNT
                                likewise for a quiet cluster, in which each command is compared with its dry run
  simulate --dry-runs N         replay one of those seeds with its full trace
  simulate --seed N             replay one seed with its full trace
  simulate --repeat FROM COUNT  check that these seeds give the same trace twice
  simulate --contract [ETCD]    check the fake etcd, or else this real one on loopback, against the contract
)";

constexpr std::size_t short_trace = 40;
constexpr std::size_t most_traces = 5;

std::string crash_message;

void report_crash(int signal) {
  if (::write(STDOUT_FILENO, crash_message.data(), crash_message.size()) >= 0) std::signal(signal, SIG_DFL);
  std::raise(signal);
}

Outcome run_named_seed(std::uint64_t seed, bool is_verbose, Counts& counts, decltype(&run_seed) story = run_seed) {
  crash_message = fmt::format("seed {} FAILED: crash\n", seed);
  return story(seed, is_verbose, counts);
}

void print_outcome(std::uint64_t seed, const Outcome& outcome, std::size_t lines) {
  const auto& trace = outcome.trace;
  for (auto i = trace.size() - std::min(lines, trace.size()); i < trace.size(); ++i) fmt::print("{}\n", trace[i]);
  const auto verdict = outcome.verdict.value_or(Verdict{"", "a healthy cluster"});
  fmt::print("seed {} {}: {}\n", seed, outcome.has_failed() ? "FAILED [" + verdict.invariant + "]" : "ends",
             verdict.what);
  std::fflush(stdout);
}

bool run_seeds(std::uint64_t first, std::uint64_t count, std::uint64_t step = 1, decltype(&run_seed) story = run_seed) {
  Counts counts;
  std::size_t failures = 0;
  const auto began = std::clock();
  for (auto seed = first; seed < first + count * step; seed += step) {
    const auto outcome = run_named_seed(seed, false, counts, story);
    const auto verdict = outcome.verdict.value_or(Verdict{"", "a healthy cluster"});
    if (outcome.has_failed()) print_outcome(seed, outcome, failures++ < most_traces ? short_trace : 0);
    ++counts[outcome.has_failed() ? "failed: " + verdict.invariant : "ended with " + verdict.what];
  }
  for (const auto& [what, times] : counts) fmt::print("{:9} {}\n", times, what);
  const auto milliseconds = static_cast<double>(std::clock() - began) * 1000 / CLOCKS_PER_SEC;
  fmt::print("{} seeds, {} failed, {:.1f} ms of CPU each\n", count, failures,
             milliseconds / static_cast<double>(count));
  return failures == 0;
}

// The second runs go backwards, so that nothing may carry over from one seed to the next.
bool repeat_seeds(std::uint64_t first, std::uint64_t count) {
  Counts ignored;
  const auto digest = [&](std::uint64_t seed) {
    return hash_of(text::join(run_named_seed(seed, true, ignored).trace, "\n"));
  };
  std::map<std::uint64_t, std::uint64_t> digests;
  for (auto seed = first; seed < first + count; ++seed) digests[seed] = digest(seed);
  bool is_same = true;
  for (auto each = digests.rbegin(); each != digests.rend(); ++each) {
    if (digest(each->first) == each->second) continue;
    fmt::print("seed {} gives another trace the second time\n", each->first);
    is_same = false;
  }
  return is_same;
}

bool show_seed(std::uint64_t seed, decltype(&run_seed) story) {
  Counts ignored;
  const auto outcome = run_named_seed(seed, true, ignored, story);
  print_outcome(seed, outcome, outcome.trace.size());
  return !outcome.has_failed();
}

int run(const Strings& words) {
  const auto number = [&](std::size_t index) { return text::parse_unsigned(words[index]).value_or(0); };
  const auto is = [&](const char* flag, std::size_t values) { return words.size() == values + 1 && words[0] == flag; };
  if (is("--seeds", 2)) return run_seeds(number(1), number(2)) ? 0 : 1;
  if (is("--trust", 2))
    return run_seeds((number(1) + trust_period - 1) / trust_period * trust_period, number(2), trust_period) ? 0 : 1;
  if (is("--resets", 2)) return run_seeds(number(1), number(2), 1, run_reset_in_pass) ? 0 : 1;
  if (is("--adoptions", 2)) return run_seeds(number(1), number(2), 1, run_adoptions) ? 0 : 1;
  if (is("--adoptions", 1)) return show_seed(number(1), run_adoptions) ? 0 : 1;
  if (is("--dry-runs", 2)) return run_seeds(number(1), number(2), 1, run_rehearsals) ? 0 : 1;
  if (is("--dry-runs", 1)) return show_seed(number(1), run_rehearsals) ? 0 : 1;
  if (is("--repeat", 2)) return repeat_seeds(number(1), number(2)) ? 0 : 1;
  if (is("--contract", 0)) return check_fake_contract({5, 16}) && check_fake_contract({6, 5}) ? 0 : 1;
  if (is("--contract", 1)) return check_real_contract(words[1]) ? 0 : 1;
  if (is("--seed", 1)) return show_seed(number(1), run_seed) ? 0 : 1;
  fmt::print(stderr, "{}", usage);
  return 2;
}

}  // namespace
}  // namespace etcdboot::sim

int main(int count, char** words) {
  for (const int signal : {SIGABRT, SIGSEGV}) std::signal(signal, etcdboot::sim::report_crash);
  return etcdboot::sim::run({words + 1, words + count});
}
