#include "cmd/help.hpp"
#include "cmd/parse.hpp"
#include "cmd/terminal.hpp"
#include "phases/run.hpp"

namespace etcdboot::cmd {
namespace {

Exit execute(const Strings& arguments, Terminal& terminal) {
  const auto parsed = parse(arguments);
  const auto& command = *parsed.command;
  if (parsed.wants_help || arguments.empty()) {
    terminal.print(help_text(command, parsed.path));
    return Exit::ok;
  }
  if (!command.action) {
    Strings names;
    for (const auto& child : command.children) names.push_back(child.name);
    throw Error(Exit::invalid, "`" + parsed.path + "` needs a command", "add one of " + text::join(names, ", "));
  }
  terminal.configure(parsed.options, command.printer);
  phases::Run run(parsed.options, terminal, text::cut(text::cut(parsed.path, " ").after, " phase").before);
  const auto report = command.action(run);
  terminal.report(report.data);
  return report.status;
}

}  // namespace
}  // namespace etcdboot::cmd

int main(int count, char** words) {
  using namespace etcdboot;
  cmd::Terminal terminal;
  try {
    return static_cast<int>(cmd::execute({words + std::min(count, 1), words + count}, terminal));
  } catch (const Error& error) {
    terminal.error(error);
    return static_cast<int>(error.status());
  } catch (const std::exception& error) {
    terminal.notice({true, {}, std::string("etcdboot failed unexpectedly, which is a bug: ") + error.what()});
    return static_cast<int>(Exit::failed);
  }
}
