// The table that `up` chooses by, on views that are written out.
#include <filesystem>

#include "lib/host/mounts.hpp"
#include "phases/up/plan.hpp"
#include "phases/up/plan_config.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

net::Url slot_url(std::size_t slot) { return {"https", "slot" + std::to_string(slot) + ".test", 2380}; }

// This node is in slot 1. One word a slot tells what is there: a "voter" or "learner" that is well, one that is
// "unstarted" or "dead", a dead one whose machine says "empty", or nothing: "silent" or "new", which says "empty".
phases::UpView view_of(const std::string& slots, bool has_quorum) {
  phases::UpView view;
  view.node.facts = facts_of_cp1();
  view.member = Rendered(cluster_with("")).plan.member();
  view.inventory.source = "the records";
  if (has_quorum) view.survey = {7, cluster::ListSource::quorum, Fact::known(true)};
  for (const auto& word : text::words(slots)) {
    const auto id = view.inventory.slots.size() + 1;
    const auto url = slot_url(id);
    view.inventory.slots.push_back({"", {url}});
    view.inventory.names.answers[url.host] = {{subnet(("192.0.2." + std::to_string(id)).c_str()).address}};
    const bool runs = word == "voter" || word == "learner";
    etcd::PeerAnswer answer{url, runs ? "" : "refused"};
    answer.list.cluster_id = runs ? 7 : 0;
    if (word == "empty" || word == "new") answer.announcement.kind = etcd::Announcement::Kind::empty;
    if (id != 1) view.answers.push_back(answer);
    if (word == "silent" || word == "new") continue;
    auto& health = view.survey.members.emplace_back();
    health.member = {id, "m" + std::to_string(id), {url}, {}, word == "learner"};
    if (word != "unstarted") health.member.client_urls = {{"https", url.host, 2379}};
    health.fault = answer.fault;
    health.presence = runs ? cluster::Presence::voting : cluster::Presence::silent;
    health.is_said_empty = word == "empty";
  }
  return view;
}

phases::UpView with_data(phases::UpView view, etcd::Identity identity = {7, 1}) {
  view.node.data.wal = {etcd::Wal::Kind::written, identity};
  view.node.identity = identity;
  view.own_copy.history.name.cluster_id = identity.cluster_id;
  return view;
}

// The action; and the id of what stops it, or those of the members that it removes.
std::string chosen(const phases::UpView& view) {
  const auto choice = phases::choose_action(view);
  Strings words{phases::name_of(choice.action), choice.reason.id_name()};
  for (const auto id : choice.takeover.given_up) words.push_back(etcd::to_string(id));
  std::erase(words, "");
  return text::join(words, " ");
}

}  // namespace

TEST_CASE("an empty node founds only when every other slot says that it is empty") {
  CHECK(chosen(view_of("silent new new", false)) == "found");
  CHECK(chosen(view_of("silent new silent", false)) == "wait RollCall");
  CHECK(chosen(view_of("unstarted voter voter", true)) == "found");
  auto view = view_of("silent new new", false);
  view.invited_to = 7;
  CHECK(chosen(view) == "wait QuorumUnknown");
  view.invited_to.reset();
  view.node.state.member_id = 1;
  CHECK(chosen(view) == "refuse WipedMember");
  view.inventory = {};
  CHECK(chosen(view) == "refuse WipedMember");
  view.node.state.member_id = 0;
  CHECK(chosen(view) == "found");
  view.node.data.exists = true;
  CHECK(chosen(view) == "refuse WipedMember");
}

TEST_CASE("a node says that it is empty only if it is sure of that") {
  auto view = view_of("silent new silent", false);
  CHECK(phases::choose_action(view).says == etcd::Announcement::Kind::empty);
  view.node.state.member_id = 1;
  CHECK(phases::choose_action(view).says == etcd::Announcement::Kind::none);
  view.node.state.member_id = 0;
  view.missing_mounts = {"/var/lib/etcd"};
  CHECK(chosen(view) == "wait DataMount");
  CHECK(phases::choose_action(view).says == etcd::Announcement::Kind::none);
}

TEST_CASE("only the dead are removed, and only if a join can follow") {
  CHECK(chosen(view_of("silent voter voter", true)) == "join");
  CHECK(chosen(view_of("dead voter voter", true)) == "replace 1");
  CHECK(chosen(view_of("voter voter voter", true)) == "wait MemberAlive");
  CHECK(chosen(view_of("dead voter voter learner", true)) == "wait StaleLearner");
  CHECK(chosen(view_of("dead empty voter voter voter", true)) == "replace 1 2");
  auto view = view_of("dead dead voter voter voter", true);
  CHECK(chosen(view) == "wait ClusterHealth");
  view.inventory.slots.erase(view.inventory.slots.begin() + 1);
  CHECK(chosen(view) == "replace 1 2");
  view.survey.members[1].presence = cluster::Presence::hidden;
  CHECK(chosen(view) == "wait ClusterHealth");
}

TEST_CASE("a member's data is resumed, unless a quorum says that it was removed") {
  CHECK(chosen(with_data(view_of("dead voter voter", true))) == "resume");
  CHECK(chosen(with_data(view_of("silent silent silent", false), {7, 9})) == "resume");
  CHECK(chosen(with_data(view_of("silent voter voter", true), {7, 9})) == "join");
  auto view = with_data(view_of("dead voter voter", true), {8, 1});
  view.others = {{cluster::Copy{cluster::History{{7}}}, {slot_url(2)}, true}};
  CHECK(chosen(view) == "wait OtherCluster");
  view = with_data(view_of("dead voter voter", true));
  view.answers.back().list.cluster_id = 8;
  CHECK(chosen(view) == "wait TwoClusters");
  view.inventory.names.answers["slot2.test"] = {{}, "no answer", true};
  CHECK(chosen(view) == "wait DNS");
}

TEST_CASE("a volume is not started beside its original, or in another member's slot") {
  auto view = with_data(view_of("voter voter voter", true));
  view.volume.emplace();
  CHECK(chosen(view) == "wait MemberAlive");
  view = with_data(view_of("dead dead voter voter voter", true), {7, 2});
  view.volume.emplace();
  CHECK(chosen(view) == "wait PeerURL");
  view.survey.members.erase(view.survey.members.begin());
  view.certificates[pki::Role::ca].key = "a key";
  CHECK(chosen(view) == "resume");
  CHECK(phases::urls_to_move_to(view) == net::Urls{slot_url(1)});
  view.volume->damage = "a bad page";
  CHECK(chosen(view) == "refuse DamagedData");
}

TEST_CASE("data that is superseded or an older copy is not started, and the node joins") {
  auto view = with_data(view_of("silent voter voter", true), {6, 9});
  view.surveyed.history = view.own_copy.history.child({});
  view.surveyed.history.name.cluster_id = 7;
  CHECK(chosen(view) == "join");

  view = with_data(view_of("dead voter voter", true));
  view.node.data.is_open = Fact::known(false);
  view.surveyed = {.history = cluster::History{{7}}, .members = view.survey.list().members};
  view.own_copy.members = view.surveyed.members;
  CHECK(chosen(view) == "resume");
  view.own_copy.members.pop_back();
  CHECK(chosen(view) == "replace 1");
}

TEST_CASE("without a quorum, a volume waits where it could undo a silent member's writes") {
  auto view = with_data(view_of("silent voter silent", false));
  view.certificates[pki::Role::ca].key = "a key";
  view.volume.emplace().other_urls = {slot_url(2), slot_url(3)};
  view.member_answers = view.answers;
  CHECK(chosen(view) == "resume");
  view.ahead = {slot_url(2)};
  CHECK(chosen(view) == "wait OldVolume");
  view.member_answers.back().announcement.kind = etcd::Announcement::Kind::resuming;
  CHECK(chosen(view) == "resume");
  view.volume->other_urls.clear();
  CHECK(chosen(view) == "wait OldVolume");
  view.trusts_volume = true;
  CHECK(chosen(view) == "resume");
}

TEST_CASE("nothing empty is founded beside data, or from a lone record") {
  auto view = view_of("new new new", false);
  view.set_aside = {"/var/lib/etcd/member.aside-1"};
  CHECK_HAS(chosen(view), " DataSetAside");
  view.others_below = {"/var/lib/etcd/default"};
  CHECK_HAS(chosen(view), " DataBelow");
  CHECK_HAS(chosen(view_of("new", false)), " LoneRecord");
}

TEST_CASE("a volume runs the stored config, at its own minor and in its own place") {
  auto view = with_data(view_of("silent silent silent", false));
  view.stored_config = cluster_with("dataDir: /mnt/etcd, extraArgs: [{name: max-wals, value: '7'}]", "3.6.5-0");
  Diagnostics diagnostics;
  phases::UserConfig user;
  user.parts = {
      {"/boot.yaml", config::read(cluster_with("extraArgs: [{name: max-wals, value: '3'}]"), "", diagnostics)},
      {layers::command_line_source, {{config::Cluster()}, {config::Node()}}}};
  const auto plan = phases::plan_volume(view, {.version = flags::Version{5, 0}}, user);
  const auto& member = plan.rendered.member();
  CHECK(plan.diagnostics.problems.empty());
  CHECK_HAS(member.image(), ":3.5.");
  CHECK(member.settings().get("max-wals") == "7");
  CHECK(member.data_dir() == "/var/lib/etcd");
  CHECK(member.is_sealed());
}

TEST_CASE("a mount is missed only if it is wanted at or above the data") {
  const TemporaryRoot root;
  root.files.write("/etc/fstab",
                   "#/dev/sdc /var ext4\r\n/dev/sda / ext4\r\n\t/dev/sdb\t/my\\040disk/\text4\r\n/swap none swap\n"
                   "/dev/sdd /my ext4\n/dev/sde /var/lib/etcd-other ext4\n/dev/sdf");
  const auto missing = [&](const char* path, const Strings& mounted) {
    return host::missing_mounts(root.files, mounted, {path});
  };
  const auto disk = root.files.without_links("/my disk");
  CHECK(missing("/my disk/etcd", {root.files.without_links("/")}) == Strings{disk});
  CHECK(missing("/my disk", {root.files.without_links("/"), disk}).empty());
  CHECK(missing("/var/lib/etcd", {root.files.without_links("/")}).empty());
}

TEST_CASE("a link into a volume that is not there yet counts as that mount") {
  const TemporaryRoot root;
  root.files.write("/etc/fstab", "/dev/sdb /mnt/data ext4\n");
  std::filesystem::create_symlink("mnt/data/etcd", root.files.real("/link"));
  CHECK(host::missing_mounts(root.files, {root.files.without_links("/")}, {"/link/member"}) ==
        Strings{root.files.without_links("/mnt/data")});
}

TEST_CASE("snapshots stop a founding, and are not looked at for a cluster that runs") {
  auto view = view_of("new new new", false);
  CHECK(phases::would_found_anew(view));
  view.backups = {{ProblemId::backups_exist, "/b", ""}};
  CHECK(chosen(view) == "refuse BackupsExist");
  for (const auto& other : {view_of("new silent new", false), view_of("unstarted voter voter", true)})
    CHECK_FALSE(phases::would_found_anew(other));
}

}  // namespace etcdboot::test
