// Another tool's etcd: reading its settings, and what keeps it from being adopted.
#include "lib/config/write.hpp"
#include "lib/doc/yaml.hpp"
#include "phases/adopt/check.hpp"
#include "phases/adopt/plan.hpp"
#include "phases/checks/other_etcd.hpp"
#include "phases/member/plan.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

phases::OtherEtcd other_with(const std::string& arguments, const Strings& variables = {},
                             const std::string& yaml = "") {
  phases::OtherEtcd other{{.id = 7,
                           .program = "/usr/bin/etcd",
                           .arguments = text::words("etcd " + arguments),
                           .variables = variables,
                           .folder = "/srv"},
                          "etcd.service"};
  if (!yaml.empty()) other.config = doc::read_yaml(yaml, "etcd.yaml").at(0);
  return other;
}

config::Cluster settings_with(const std::string& args) {
  Diagnostics diagnostics;
  return inputs_from("kind: ClusterConfiguration\netcd: {local: {extraArgs: {" + args + "}}}", diagnostics)
      .clusters.at(0);
}

}  // namespace

TEST_CASE("flags and variables are read as etcd reads them, with its own defaults") {
  const auto read =
      other_with("-name a --max-wals=3 --max-wals 4 --wal-dir w --pre-vote",
                 {"ETCD_PROXY=off", "ETCD_CORS=", "ETCD_DEBUG=true", "ETCD_NO_SUCH=1", "GOGC=50", "HOME=/"})
          .flags(flags::Version{6, 0});
  CHECK(read.flags == std::map<std::string, std::string>{{"name", "a"},
                                                         {"max-wals", "4"},
                                                         {"pre-vote", "true"},
                                                         {"wal-dir", "/srv/w"},
                                                         {"data-dir", "/srv/a.etcd"},
                                                         {"listen-client-urls", "http://localhost:2379"},
                                                         {"advertise-client-urls", "http://localhost:2379"},
                                                         {"listen-peer-urls", "http://localhost:2380"},
                                                         {"initial-advertise-peer-urls", "http://localhost:2380"}});
  CHECK(read.variables == std::map<std::string, std::string>{{"GOGC", "50"}});
  CHECK(read.idle.size() == 3);  // 3.6 has lost two of these flags.
}

TEST_CASE("a config file voids flags and variables, and has keys and defaults of its own") {
  const auto other = other_with("--max-wals=3", {"ETCD_CONFIG_FILE=e.yaml", "ETCD_NAME=a"}, R"(
cert-file: /not/read
auto-compaction-retention: "8"
grpc-keepalive-timeout: 3000000000
cipher-suites: [A, B]
peer-transport-security: {cert-file: p.crt, client-cert-auth: yes, allowed-cn: [x]}
client-transport-security: {allowed-cn: [y]}
)");
  auto now = other.flags(flags::Version{5, 16});
  for (const auto* unread : {"max-wals", "cert-file", "auto-compaction-retention", "enable-grpc-gateway"})
    CHECK(!now.flags.contains(unread));
  CHECK((now.flags["name"] == "default" && now.flags["grpc-keepalive-timeout"] == "3000000000ns"));
  CHECK((now.flags["cipher-suites"] == "A,B" && now.flags["peer-cert-file"] == "/srv/p.crt"));
  CHECK((now.flags["peer-client-cert-auth"] == "true" && now.flags["peer-cert-allowed-cn"] == "x"));
  CHECK_HAS(told(phases::check_settings(other, flags::Version{5, 16}, 7)), "client-transport-security.allowed-cn");

  auto old = other.flags(flags::Version{4, 23});
  CHECK((old.flags["enable-grpc-gateway"] == "false" && !old.flags.contains("peer-cert-allowed-cn") &&
         old.losses.empty()));
  CHECK(other.flags(flags::Version{6, 5}).flags["auto-compaction-retention"] == "8");
}

TEST_CASE("an old release, a moved database and a unit that runs Docker are not adopted") {
  const auto other = other_with("");
  CHECK(phases::check_settings(other, flags::Version{4, 0}, 7).empty());
  CHECK_HAS(told(phases::check_settings(other, flags::Version{3, 25}, 7)), "it is etcd 3.3.25");
  CHECK_HAS(told(phases::check_settings(other, flags::Version{5, 16}, 0)), "is not the one in /srv/default.etcd");
  CHECK_HAS(
      told(phases::check_service({.service = "etcd.service"}, {true, true, 3, "/usr/bin/docker rm -f etcd1"}, {})),
      "it runs in Docker");
  CHECK_HAS(told(phases::check_service(other, {.main_process = 7, .bound = {"patroni.service"}}, {})),
            "patroni.service");
}

TEST_CASE("another etcd is in the way only with a member's ports, data or certificates") {
  const auto member = Rendered(cluster_with("")).plan.member();
  const std::string apart = "--listen-client-urls http://[::]:4001 --listen-peer-urls http://[::]:7001 ";
  CHECK(phases::check_out_of_the_way({other_with(apart)}, member).empty());
  for (const auto& arguments : {std::string(), apart + "--data-dir /var/lib/etcd/default",
                                apart + "--key-file /etc/kubernetes/pki/etcd/server.key"})
    CHECK_HAS(told(phases::check_out_of_the_way({other_with(arguments)}, member)), "etcd.service");
}

TEST_CASE("the stored config shrinks to what the adopted members share, until someone uploads or joins") {
  const auto three = survey_of("3.5.16 3.5.16 3.5.16");
  const auto store = [](const std::string& args, const char* address, const std::string& stored,
                        const cluster::Survey& survey) {
    return phases::config_to_store(settings_with(args), subnet(address).address, stored, survey);
  };
  const auto first = store(
      "max-wals: 3, log-level: debug, listen-peer-urls: 'http://192.0.2.1:2380', "
      "advertise-client-urls: 'http://one.test:2379'",
      "192.0.2.1/32", "", three);
  CHECK((text::has(first, "log-level") && text::has(first, "http://{node.ip}:2380") && !text::has(first, "one.test")));

  const std::string of_second = "max-wals: 3, cors: x, listen-peer-urls: 'http://192.0.2.2:2380'";
  const auto second = store(of_second, "192.0.2.2/32", first, three);
  CHECK((text::has(second, "max-wals") && text::has(second, "http://{node.ip}:2380")));
  CHECK((!text::has(second, "log-level") && !text::has(second, "cors")));
  CHECK(store(of_second, "192.0.2.2/32", second, three) == second);

  CHECK(store(of_second, "192.0.2.2/32", first, survey_of("3.5.16 3.5.16 3.5.16 3.5.16")) == first);
  const auto uploaded = config::to_yaml({{settings_with("log-level: debug")}, {}});
  CHECK(store(of_second, "192.0.2.2/32", uploaded, three) == uploaded);
}

TEST_CASE("a member stops only if the others carry the cluster, or an outage is meant") {
  const auto refusal = [](const char* members) {
    return told(phases::plan_stop(survey_of(members), 1, "cp1").findings);
  };
  CHECK(refusal("3.5.16 3.5.16 3.5.16").empty());
  CHECK(refusal("down 3.5.16 3.5.16").empty());
  CHECK(refusal("3.5.16 3.5.16 3.5.16 3.5.16 down").empty());
  CHECK_HAS(refusal("3.5.16 3.5.16 down"), "BreaksQuorum");
  CHECK_HAS(refusal("3.5.16 3.5.16 3.5.16 down"), "BreaksQuorum");
  for (const auto* members : {"3.5.16", "3.5.16 3.5.16", "3.5.16 3.5.16 learner"})
    CHECK_HAS(refusal(members), "Outage");
}

}  // namespace etcdboot::test
