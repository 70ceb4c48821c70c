// Values that parse, but that etcd refuses, or never becomes ready with.
#include <fmt/core.h>

#include "lib/doc/json.hpp"
#include "lib/flags/rules.hpp"
#include "lib/flags/table.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::flags {
namespace {

void check_timing(const Rules& rules) {
  const Strings pair{"heartbeat-interval", "election-timeout"};
  for (const auto& name : pair) {
    if (rules.settings.has(name) && rules.settings.find(name)->opaque) return;
  }
  const auto heartbeat = text::parse_go_unsigned(rules.settings.get(pair[0], "100"));
  const auto election = text::parse_go_unsigned(rules.settings.get(pair[1], "1000"));
  if (!heartbeat || !election) return;
  if (*heartbeat == 0) {
    rules.refuse(ProblemId::rule_v1, {pair[0]}, "heartbeat-interval=0 is not above 0",
                 "write milliseconds; the default is 100");
  } else if (*election > 50'000) {
    rules.refuse(ProblemId::rule_v1, {pair[1]}, rules.shown(pair[1]) + " is too long", "write at most 50000");
  } else if (*heartbeat > *election / 5) {
    rules.refuse(
        ProblemId::rule_v1, pair,
        fmt::format("election-timeout ({}) is less than 5 times heartbeat-interval ({})", *election, *heartbeat),
        *heartbeat <= 5000 ? fmt::format("set election-timeout to {}, or at least {}", *heartbeat * 10, *heartbeat * 5)
                           : "lower heartbeat-interval");
  }
}

void check_gates(const Rules& rules) {
  const auto checkpoint = rules.translated("gate:LeaseCheckpoint");
  const auto persist = rules.translated("gate:LeaseCheckpointPersist");
  const auto is_on = [&](const std::string& gate) {
    return rules.settings.is_on(rules.settings.has(gate) ? gate : "gate:AllAlpha");
  };
  if (is_on(persist) && !is_on(checkpoint)) {
    rules.refuse(ProblemId::rule_v5, {persist, checkpoint}, rules.shown(persist) + " needs lease checkpoints",
                 "also set " + show(checkpoint, "true"));
  }
  // These releases warn of checkpoints that do not persist, through a logger that only zap sets up.
  const bool has_no_logger =
      rules.is_minor(4) && rules.context.release >= Version{4, 20} && rules.settings.get("logger") != "zap";
  if (has_no_logger && is_on(checkpoint) && !is_on(persist)) {
    rules.refuse(ProblemId::rule_v5, {checkpoint},
                 rules.shown(checkpoint) + " makes this release panic with its default logger",
                 "also set logger=zap, or " + show(persist, "true"));
  }
  if (rules.context.release) return;
  // Nothing was translated, so both spellings of a setting may be left.
  for (const auto& [name, setting] : rules.settings.flags) {
    if (const auto newer = canonical(name); newer != name && rules.settings.has(newer)) {
      rules.refuse(ProblemId::rule_v3, {name, newer},
                   setting.shown() + " and " + rules.shown(newer) + " are two spellings of one setting",
                   "keep one, or set etcd.local.version");
    }
  }
}

void check_logging(const Rules& rules) {
  const auto& settings = rules.settings;
  if (rules.since(5) && settings.get("logger") == "capnslog") {
    rules.refuse(ProblemId::rule_v8, {"logger"}, "logger=capnslog was removed in etcd 3.5", "remove it");
  }
  const auto flag = rules.translated("log-outputs");
  const auto outputs = text::split(settings.get(flag), ',');
  const auto is_stream = [](const std::string& output) {
    return contains(Strings{"default", "stdout", "stderr"}, output);
  };
  if (rules.context.release && !rules.since(5) && settings.get("logger") != "zap") {
    if (outputs.size() > 1 || !std::all_of(outputs.begin(), outputs.end(), is_stream)) {
      rules.refuse(ProblemId::rule_v8, {flag},
                   rules.shown(flag) + " is more than the default logger of this etcd can do",
                   "write one of default, stdout and stderr, or on 3.4 set logger=zap");
    }
  } else if (contains(outputs, "")) {
    rules.refuse(ProblemId::rule_v8, {flag}, rules.shown(flag) + " has an empty item", "remove the stray comma");
  } else if (outputs.size() > 1 && contains(outputs, "systemd/journal")) {
    rules.refuse(ProblemId::rule_v8, {flag}, rules.shown(flag) + " has `systemd/journal` beside another output",
                 "keep one");
  } else if (outputs.size() > 1 && contains(outputs, "default")) {
    rules.refuse(ProblemId::rule_v8, {flag}, rules.shown(flag) + " has `default` beside another output",
                 "write stderr in its place");
  }
  if (!settings.is_on("enable-log-rotation")) return;
  if (std::count_if(outputs.begin(), outputs.end(),
                    [](const std::string& output) { return output.starts_with('/'); }) != 1) {
    rules.refuse(ProblemId::rule_v8, {"enable-log-rotation"},
                 "enable-log-rotation needs exactly one file in log-outputs", "name one there");
  }
  const auto json = doc::parse_json(settings.get("log-rotation-config-json", "{}"));
  const auto mistyped = [](const doc::Entry& entry) {
    const auto key = text::lower(entry.key);
    if (key == "localtime" || key == "compress") return entry.value.kind() != doc::Value::Kind::boolean;
    return key.starts_with("max") &&
           (entry.value.kind() != doc::Value::Kind::number || !text::parse_unsigned(entry.value.str()));
  };
  if (!json || !json->is_map() || first_where(json->entries(), mistyped) != nullptr) {
    rules.refuse(ProblemId::rule_v8, {"log-rotation-config-json"},
                 rules.shown("log-rotation-config-json") + " is not the JSON that etcd takes",
                 R"(write an object such as {"maxsize": 100, "maxbackups": 3, "compress": true})");
  }
}

void check_v2(const Rules& rules) {
  const auto& settings = rules.settings;
  const std::string name = "v2-deprecation";
  const auto stage = settings.get(name);
  const auto& release = rules.context.release;
  if (stage.empty()) return;
  if (settings.is_on("enable-v2") && stage != "not-yet") {
    rules.refuse(ProblemId::rule_v9, {name, "enable-v2"}, rules.shown(name) + " and enable-v2 exclude each other",
                 "remove one");
  }
  const bool too_early = release && stage == "write-only-skip-check" &&
                         (*release < Version{5, 32} || (release->minor == 6 && release->patch < 13));
  if (too_early || (rules.since(6) && stage == "not-yet")) {
    rules.refuse(ProblemId::rule_v9, {name}, rules.shown(name) + " is not in etcd " + release->str(),
                 "write write-only, or remove it");
  }
}

void check_auth_token(const Rules& rules) {
  const auto parts = text::split(rules.settings.get("auth-token", "simple"), ',');
  std::map<std::string, std::string> options;
  bool sound = !parts.empty() && (parts[0] == "simple" || parts[0] == "jwt");
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const auto pair = text::split(parts[i], '=');
    sound = sound && pair.size() == 2 && options.emplace(pair[0], pair[1]).second;
  }
  if (sound && parts[0] == "jwt") {
    const auto& method = options["sign-method"];
    sound =
        method == "EdDSA" || (method.size() == 5 && contains(Strings{"RS", "PS", "ES", "HS"}, method.substr(0, 2)) &&
                              contains(Strings{"256", "384", "512"}, method.substr(2)));
    sound = sound && (options.contains("priv-key") || (options.contains("pub-key") && !method.starts_with("HS")));
    sound = sound && (!options.contains("ttl") || text::parse_duration(options["ttl"]));
  }
  if (!sound) {
    rules.refuse(ProblemId::rule_v10, {"auth-token"}, "auth-token is not a token type with options that etcd knows",
                 "write simple, or jwt,pub-key=FILE,priv-key=FILE,sign-method=RS256");
  }
}

void check_cors(const Rules& rules) {
  const auto origins = rules.settings.get("cors");
  if (origins == "*" || !rules.since(4)) return;
  for (const auto& item : text::split(origins, ',')) {
    const auto fault = item == "*"
                           ? net::UrlFault{"is valid only alone, not in a list", "write * alone, or list each origin"}
                           : net::url_fault(item);
    if (fault)
      rules.refuse(ProblemId::rule_u1, {"cors"}, fmt::format("cors: {} {}", text::quote(item), fault->reason),
                   fault->fix);
  }
}

}  // namespace

void check_values(const Rules& rules) {
  check_timing(rules);
  check_gates(rules);
  check_logging(rules);
  check_v2(rules);
  check_auth_token(rules);
  check_cors(rules);
}

}  // namespace etcdboot::flags
