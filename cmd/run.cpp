#include "cmd/run.hpp"

#include "cmd/help.hpp"
#include "cmd/parse.hpp"
#include "cmd/terminal.hpp"
#include "lib/supervisor/services.hpp"
#include "phases/apply/operation.hpp"
#include "phases/init/operation.hpp"
#include "phases/init/seal.hpp"
#include "phases/join/operation.hpp"
#include "phases/reset/operation.hpp"
#include "phases/restore/operation.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::cmd {
namespace {

std::unique_ptr<phases::Operation> resume_operation(phases::Executor& executor, const node::Journal& journal) {
  return std::visit([&](const auto& record) { return phases::resume(executor, record); }, journal);
}

class NoStreams : public Streams {
 public:
  void write_output(const std::string& /*text*/) override {}
  void write_message(const std::string& /*text*/) override {}
  bool shows_progress() const override { return false; }
  bool is_output_shown() const override { return false; }
  std::string read_answer() override { return ""; }
};

Exit run_command(const Strings& words, const Platform& platform, Terminal& terminal, phases::Ledger& ledger);

std::vector<Problem> rehearse(Strings words, const Platform& platform) {
  NoStreams streams;
  Terminal terminal(streams, platform.clock, "");
  phases::Ledger ledger;
  words.emplace_back("--dry-run");
  try {
    run_command(words, platform, terminal, ledger);
  } catch (const Error& error) {
    platform.clock.cancellation.check();
    append(ledger.refusals, error.problems());
  }
  return ledger.refusals;
}

Exit run_command(const Strings& words, const Platform& platform, Terminal& terminal, phases::Ledger& ledger) {
  const auto parsed = parse(words);
  const auto& command = *parsed.command;
  if (parsed.wants_help || words.empty()) {
    terminal.print(help_text(command, parsed.path));
    return Exit::ok;
  }
  if (!command.action) {
    Strings names;
    for (const auto& child : command.children) names.push_back(child.name);
    throw Error(Exit::invalid, "`" + parsed.path + "` needs a command", "add one of " + text::join(names, ", "));
  }
  const auto& arguments = parsed.arguments;
  if (arguments.has("v") && arguments.last("v") != "0") terminal.show_details();
  terminal.enter_phase(text::cut(text::cut(parsed.path, " ").after, " phase").before);

  Permissions permissions;
  const host::Files files(platform.disk, arguments.last("rootfs"), permissions);
  auto& clock = platform.clock;
  supervisor::Services services(files, platform.system, clock, platform.transport, terminal);
  const phases::World world{files,
                            platform.system,
                            clock,
                            clock.cancellation,
                            platform.resolver,
                            platform.transport,
                            services.supervisor,
                            services.api_server,
                            services.image_tools,
                            terminal,
                            permissions,
                            ledger,
                            resume_operation};
  try {
    const auto output =
        command.action({arguments, world, terminal, [&](const Strings& other) { return rehearse(other, platform); }});
    const auto accepted = command.accepted_flags();
    const bool can_change =
        std::ranges::any_of(accepted, [](const Flag* flag) { return std::string_view(flag->name) == "dry-run"; });
    terminal.print(output, can_change ? &ledger : nullptr);
    return output.status;
  } catch (const Error& error) {
    throw phases::final_error(error, ledger);
  }
}

}  // namespace

Exit run(const Strings& arguments, const Platform& platform) {
  Terminal terminal(platform.streams, platform.clock, format_in(arguments));
  phases::Ledger ledger;
  try {
    return run_command(arguments, platform, terminal, ledger);
  } catch (const Error& error) {
    terminal.print(error);
    return error.status();
  } catch (const std::exception& error) {
    terminal.print(Error(Exit::failed, ProblemId::bug,
                         std::string("etcdboot failed unexpectedly, which is a bug: ") + error.what(), ""));
    return Exit::failed;
  }
}

}  // namespace etcdboot::cmd
