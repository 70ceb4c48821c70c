#include "cmd/run.hpp"

#include "cmd/help.hpp"
#include "cmd/login.hpp"
#include "cmd/parse.hpp"
#include "cmd/terminal.hpp"
#include "lib/supervisor/services.hpp"
#include "phases/adopt/operation.hpp"
#include "phases/apply/operation.hpp"
#include "phases/checks/other_etcd.hpp"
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
  std::string read_secret(const std::string& /*prompt*/) override { return ""; }
};

// A run within another has that one's `login`.
Exit run_command(const Strings& words, const Platform& platform, Terminal& terminal, phases::Ledger& ledger,
                 net::Login* login = nullptr);

// Whatever has stopped the command, the user must not take a host with another tool's etcd for an empty one.
Error with_what_runs_here(const Error& error, const Parsed& parsed, const phases::World& world) {
  const bool lacks_certificates = parsed.path.starts_with("etcdboot certs") && error.status() == Exit::failed;
  const bool is_about_host = (error.status() == Exit::preflight || lacks_certificates) &&
                             !parsed.arguments.has("endpoints") && parsed.command->name != "adopt" &&
                             error.id() != ProblemId::not_confirmed;
  return is_about_host ? phases::beside_other_etcds(error, phases::observe_other_etcds(world)) : error;
}

std::vector<Problem> rehearse(Strings words, const Platform& platform, net::Login* login) {
  NoStreams streams;
  Terminal terminal(streams, platform.clock, "");
  phases::Ledger ledger;
  words.emplace_back("--dry-run");
  try {
    run_command(words, platform, terminal, ledger, login);
  } catch (const Error& error) {
    platform.clock.cancellation.check();
    append(ledger.refusals, error.problems());
  }
  return ledger.refusals;
}

Exit run_command(const Strings& words, const Platform& platform, Terminal& terminal, phases::Ledger& ledger,
                 net::Login* login) {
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
  phases::World world{files,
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
  const auto accepts = [&](const std::string& name) {
    return std::ranges::any_of(command.accepted_flags(), [&](const Flag* flag) { return flag->name == name; });
  };
  auto own_login = login == nullptr ? login_in(arguments, world, platform.streams, accepts("user")) : net::Login();
  world.login = login == nullptr ? &own_login : login;
  try {
    const auto output = command.action(
        {arguments, world, terminal, [&](const Strings& other) { return rehearse(other, platform, world.login); }});
    terminal.print(output, accepts("dry-run") ? &ledger : nullptr);
    return output.status;
  } catch (const Error& error) {
    throw with_what_runs_here(phases::final_error(error, ledger), parsed, world);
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
