#include "cmd/flag_meanings.hpp"
#include "cmd/help.hpp"
#include "cmd/parse.hpp"
#include "cmd/terminal.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {

TEST_CASE("flags stand anywhere, in kubeadm's spellings") {
  const auto parsed =
      cmd::parse(text::words("--rootfs /r init --config=a -v 5 phase certs --config - all --dry-run=false -ojson "
                             "--etcd-arg --a=b --cri-socket x"));
  CHECK(parsed.arguments.phase == "certs/all");
  CHECK(parsed.arguments.all("config") == Strings{"a", "-"});
  CHECK(parsed.arguments.all("etcd-arg") == Strings{"--a=b"});
  CHECK(parsed.arguments.last("rootfs") + parsed.arguments.last("v") + parsed.arguments.last("output") == "/r5json");
  CHECK_FALSE(parsed.arguments.has("dry-run"));
  CHECK(cmd::parse(text::words("join -v [fd00::1]:2379 --control-plane")).arguments.words == Strings{"[fd00::1]:2379"});
}

TEST_CASE("a usage error says what was meant") {
  const auto verdict = [](const char* line) { return error_of([&] { cmd::parse(text::words(line)); }); };
  CHECK_HAS(verdict("statsu"), "did you mean status?");
  CHECK_HAS(verdict("init --confg=a"), "did you mean --config?");
  CHECK_HAS(verdict("init --config --dry-run"), "--config needs a value");
  CHECK_HAS(verdict("reset --rootfs="), "empty value");
  CHECK_HAS(verdict("invite cp2"), "needs NAME ADDRESS...");
  CHECK_HAS(verdict("reset --force=maybe"), "--force");
}

TEST_CASE("every command's example parses, and leads to that command") {
  cmd::walk(cmd::command_tree(), "etcdboot", [](const cmd::Command& command, const std::string& path) {
    const auto words = text::words(text::cut(cmd::example_line(command, path), ">").before);
    INFO(path);
    CHECK(cmd::parse({words.begin() + 1, words.end()}).path.starts_with(path));
    for (const auto& name : text::words(command.flags)) CHECK(cmd::find_flag("--" + name) != nullptr);
  });
}

TEST_CASE("help gives a flag the meaning that it has for that command") {
  const auto help = [](const std::string& line) {
    const auto parsed = cmd::parse(text::words(line + " --help"));
    return text::join(text::words(cmd::help_text(*parsed.command, parsed.path)), " ");
  };
  CHECK_HAS(help("join"), "--replace First remove a dead member of this name or address --token");
  CHECK_HAS(help("config upload"), "--replace Replace the stored config, and do not merge -o");
  CHECK_HAS(help("join phase preflight"), "--invite FILE Find the cluster by this invite");
  for (const auto& meaning : cmd::own_meanings()) {
    const auto synopsis = cmd::find_flag(std::string("--") + meaning.flag)->synopsis();
    for (const auto& command : text::split(meaning.commands, ','))
      CHECK_HAS(help(command), synopsis + " " + meaning.help);
  }
}

TEST_CASE("what has the shape of a secret is hidden") {
  const std::string hex(64, 'a');
  CHECK(cmd::without_secrets("at abcdef.0123456789abcdef: " + hex + ", sha256:" + hex) ==
        "at abcdef.(hidden): (hidden), sha256:" + hex);
}

}  // namespace etcdboot::test
