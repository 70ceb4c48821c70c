#include "cmd/login.hpp"

#include "phases/views/target.hpp"

namespace etcdboot::cmd {

net::Login login_in(const Arguments& arguments, const phases::World& world, Streams& streams, bool asks_etcd) {
  const auto given = [&](const char* flag, const char* variable) {
    return arguments.has(flag) ? arguments.last(flag) : world.system.variable(variable);
  };
  const auto user = given("user", "ETCDCTL_USER");
  if (user.empty()) {
    if (arguments.has("password")) throw Error(Exit::invalid, ProblemId::usage, "--password has no --user", "add it");
    return phases::node_login(world);
  }
  const auto both = text::cut(user, ":");
  const bool is_whole = both.found && arguments.has("user") && !arguments.has("password");
  if (const auto password = given("password", "ETCDCTL_PASSWORD"); !password.empty() && !is_whole)
    return {user, password};
  if (both.before.empty())
    throw Error(Exit::invalid, ProblemId::usage, "the user has no name", "write --user NAME or NAME:PASSWORD");
  if (both.found) return {both.before, both.after};
  // A variable must not make each command ask, also those that need no etcd.
  if (!arguments.has("user") && !asks_etcd) return {};
  const auto password = streams.read_secret("Password: ");
  if (password.empty())
    throw Error(Exit::invalid, ProblemId::usage, "the user has no password", "type it, or set ETCDCTL_PASSWORD");
  return {user, password};
}

}  // namespace etcdboot::cmd
