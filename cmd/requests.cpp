#include "cmd/requests.hpp"

#include "lib/pki/authorities.hpp"
#include "phases/snapshot/fetch.hpp"

namespace etcdboot::cmd {

phases::Controls controls_in(const Arguments& arguments) {
  phases::Controls controls{.dry_run = arguments.has("dry-run"), .force = arguments.has("force")};
  for (const auto& check : arguments.list("ignore-preflight-errors"))
    controls.ignored_checks.push_back(text::lower(check));
  if (!arguments.has("timeout")) return controls;
  const auto timeout = text::parse_duration(arguments.last("timeout")).value_or(0s);
  if (timeout <= 0s || timeout > 24h * 365) {
    throw Error(Exit::invalid, "--timeout " + text::quote(arguments.last("timeout")) + " is not a positive duration",
                "write it as 90s or 5m");
  }
  controls.given_timeout = timeout;
  return controls;
}

phases::ConfigSources config_in(const Arguments& arguments) {
  return {.files = arguments.all("config"),
          .etcd_args = arguments.all("etcd-arg"),
          .forget = arguments.all("forget"),
          .patches = arguments.last("patches"),
          .node_name = arguments.last("node-name"),
          .advertise_address = arguments.last("advertise-address"),
          .api_address = arguments.last("apiserver-advertise-address"),
          .cert_dir = arguments.last("cert-dir"),
          .image_repository = arguments.last("image-repository"),
          .kubernetes_version = arguments.last("kubernetes-version"),
          .allow_unknown_flags = controls_in(arguments).ignores(ProblemId::unknown_flag)};
}

net::Urls endpoints_in(const Arguments& arguments) {
  return phases::parse_endpoints(arguments.list("endpoints"), "--endpoints");
}

phases::ClusterTarget target_in(const Call& call, phases::Fallback fallback) {
  const auto& arguments = call.arguments;
  auto target = phases::find_target(call.world,
                                    {endpoints_in(arguments),
                                     arguments.has("cert-dir") ? host::absolute(arguments.last("cert-dir")) : "",
                                     {arguments.last("cacert"), arguments.last("cert"), arguments.last("key")}},
                                    fallback);
  // The node's own password is not for a cluster that the user names.
  if (!target.endpoints.empty() && !target.is_other_tools) call.world.login->forget_if_nodes();
  return target;
}

phases::PhaseChoice phases_in(const Arguments& arguments) { return {arguments.phase, arguments.list("skip-phases")}; }

std::string pin_in(const Arguments& arguments) {
  const auto pin = arguments.has("ca-pin") ? pki::parse_pin(arguments.last("ca-pin")) : "";
  if (pin) return *pin;
  throw Error(Exit::invalid, "--ca-pin is malformed: it must be sha256: and 64 hex digits",
              "copy it from `etcdboot certs rotate-ca status` on the node that started a rotation, or from `etcdboot "
              "snapshot save`");
}

std::optional<Duration> period_in(const Arguments& arguments, const std::string& flag) {
  if (!arguments.has(flag)) return std::nullopt;
  const auto period = text::parse_period(arguments.last(flag)).value_or(-1s);
  if (period >= 0s) return period;
  throw Error(Exit::invalid, "--" + flag + " " + text::quote(arguments.last(flag)) + " is not a duration",
              "write it as 30d, 720h or 5m");
}

std::optional<backup::At> moment_in(const Call& call, const std::string& flag) {
  if (!call.arguments.has(flag)) return std::nullopt;
  const auto typed = text::trim(call.arguments.last(flag));
  const auto now = call.world.clock.now();
  const auto revision = text::parse_unsigned(typed);
  if (revision.value_or(0) != 0) return backup::At{revision.value_or(0)};
  const auto span = text::parse_period(typed.ends_with(" ago") ? text::cut(typed, " ").before : typed);
  const auto time = span && !revision ? now - std::chrono::abs(*span) / 1s : text::parse_date(typed).value_or(0);
  if (time <= 0 || time > now + 1) {
    throw Error(
        Exit::invalid,
        "--" + flag + " " + text::quote(typed) +
            (time > now ? " is still to come; it is now " + text::format_local_time(now)
                        : " is no revision and no time"),
        "write it as 1234, 2026-01-31T12:00:00Z, '2026-01-31 13:00' in this host's zone, or 20m for so long ago");
  }
  call.world.events.step("--" + flag + " is " + text::format_time(time) + ", or " + text::format_local_time(time));
  return backup::At{0, time};
}

phases::SnapshotChoice choice_in(const Call& call, std::string typed) {
  const auto& arguments = call.arguments;
  return {.typed = std::move(typed),
          .identity = arguments.last("identity"),
          .checksum = arguments.has("skip-hash-check") ? etcd::Checksum::optional : etcd::Checksum::required,
          .history = arguments.last("history"),
          .pin = pin_in(arguments),
          .at = moment_in(call, "at")};
}

}  // namespace etcdboot::cmd
