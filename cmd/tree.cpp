#include "cmd/tree.hpp"

#include "cmd/completion.hpp"
#include "cmd/embedded.hpp"
#include "lib/config/schema.hpp"
#include "lib/diag/version.hpp"
#include "lib/doc/json.hpp"
#include "lib/flags/table.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/pki/issue.hpp"
#include "phases/init/init.hpp"
#include "phases/join/join.hpp"

namespace etcdboot::cmd {
namespace {

constexpr const char* render_flags =
    "config etcd-arg patches node-name advertise-address apiserver-advertise-address cert-dir image-repository "
    "kubernetes-version ignore-preflight-errors ";
constexpr const char* kubeadm_flags = " cri-socket apiserver-bind-port upload-certs";
constexpr const char* cluster_flags = " endpoints cacert cert key user password cert-dir timeout";

std::string with_render(const char* more) { return std::string(render_flags) + more; }
std::string with_cluster(const char* more) { return std::string(more) + cluster_flags; }

void add_phase(Command& phases, const Command& whole, const std::string& name, const std::string& help) {
  const auto leaf = [&](const std::string& word, const std::string& phase, const std::string& summary) {
    return Command{word, summary, whole.arguments, "", whole.example, whole.flags, whole.action, {}, phase};
  };
  const auto parts = text::cut(name, "/");
  if (!parts.found) return phases.children.push_back(leaf(name, name, help));
  if (phases.child(parts.before) == nullptr) phases.children.push_back({parts.before, help});
  auto& group = phases.children.back();
  if (group.children.size() == 1) {
    group.summary = "Write certificates";
    group.children.insert(group.children.begin(), leaf("all", parts.before + "/all", "All of these"));
  }
  group.children.push_back(leaf(parts.after, name, help));
}

Command with_phases(Command whole, const std::vector<phases::Phase>& list) {
  Command phases{"phase", "Run one phase of " + whole.name};
  for (const auto& phase : list) {
    add_phase(phases, whole, phase.name, phase.help);
    if (!phase.alias.empty()) add_phase(phases, whole, phase.alias, "The same as " + phase.name);
  }
  Strings names;
  for (const auto& phase : list) add_once(names, text::cut(phase.name, "/").before);
  whole.description += " Its phases are " + text::join(names, ", ") + ".";
  whole.children.push_back(std::move(phases));
  return whole;
}

Command init_command() {
  return with_phases(
      {"init", "Found a cluster on this node", "",
       "Founds a cluster of one member, or of several from initial-cluster or discovery-srv; every founder then runs "
       "the same command with the same CA. "
       "It is safe to run at every boot: on a member it changes nothing, and on a wiped one it refuses.",
       "--config cluster.yaml", with_render("dry-run skip-phases timeout") + kubeadm_flags, run_init},
      phases::init_phases());
}

Command join_command() {
  return with_phases(
      {"join", "Add this node to a cluster", "[ENDPOINT]",
       "Finds the cluster by an invite, by an etcd ENDPOINT with the CA on this host, or by kubeadm's token and the "
       "API server's ENDPOINT. "
       "The node starts as a learner, and becomes a voter only once it is caught up and reachable. A failure before "
       "that is undone.",
       "--invite cp2.invite",
       with_render(
           "control-plane invite replace token discovery-token tls-bootstrap-token discovery-token-ca-cert-hash "
           "discovery-token-unsafe-skip-ca-verification certificate-key discovery-file endpoints user password dry-run "
           "skip-phases timeout") +
           kubeadm_flags,
       run_join},
      phases::join_phases());
}

Command text_command(const char* name, const char* summary, std::function<std::string()> text) {
  return {name, summary, "", "", "", "", [text = std::move(text)](const Call&) {
            const auto content = text();
            return Output{.text = content, .data = doc::Value::map({{"text", content}}), .yaml_form = YamlForm::text};
          }};
}

Command config_command() {
  auto print = text_command("print", "Print a starter file, the schema, or kubeadm's etcd.external",
                            [] { return init_starter; });
  print.example = "> cluster.yaml";
  const auto schema = [](const Call&) {
    auto names = flags::names_in({});
    std::erase_if(names, [](const std::string& name) {
      return name.starts_with(flags::gate_prefix) || name.starts_with("test.");
    });
    const auto data = config::schema(names, pki::algorithms());
    return Output{doc::to_json(data), data};
  };
  print.children = {
      text_command("init", "A starter file for init", [] { return init_starter; }),
      text_command("join", "A starter file for join", [] { return join_starter; }),
      {"schema", "A JSON Schema of the config, for editors", "", "", "> etcdboot.schema.json", "", schema}};
  print.children.push_back(
      {"external", "The etcd.external block for kubeadm, from the live members", "",
       "It lists one client URL for each voter, and none on loopback. The files are named by their paths on this host.",
       ">> cluster.yaml", with_cluster(""), run_config_print_external});
  Command config{"config", "Check, explain, view and change the config"};
  config.children = {
      {"validate", "Report every problem in a config", "",
       "Renders the files for init, for join or for both, as their documents suggest. With no file it checks this "
       "node's member.",
       "--config cluster.yaml", with_render("join"), run_config_validate},
      {"explain", "Show each final flag, where it came from and what it displaced", "",
       "On a member it explains what apply would render, with any files on top. Elsewhere, and for files that name "
       "another node, it explains the files alone.",
       "--config cluster.yaml", with_render("join") + cluster_flags, run_config_explain},
      std::move(print),
      {"view", "Print the cluster-wide config that is stored in etcd", "", "What looks like a secret is hidden.", "",
       with_cluster("show-secrets"), run_config_view},
      {"upload", "Merge a ClusterConfiguration into the stored config", "",
       "It changes only what the file names, and is refused if the result would not render for a member. It restarts "
       "nothing: run apply on each node, or leave that to timers with --apply.",
       "--config change.yaml", with_cluster("config etcd-arg replace dry-run ignore-preflight-errors"),
       run_config_upload}};
  return config;
}

// An array's elements can be moved, where those of an initializer list would be copied.
template <std::size_t count>
Command group(const char* name, const char* summary, Command (&&children)[count]) {
  Command command{name, summary};
  command.children.assign(std::make_move_iterator(children), std::make_move_iterator(children + count));
  return command;
}

Command member_command() {
  return group(
      "member", "List, remove, stop and start members",
      {{"list", "List the members", "", "", "", with_cluster(""), run_member_list},
       {"remove", "Remove a member, unless that would break quorum", "NAME|ID",
        "Leadership moves away first. Without --revoke, the node's certificates stay valid until they expire.", "cp3",
        with_cluster("revoke dry-run force ignore-preflight-errors"), run_member_remove},
       {"stop", "Stop this node's member for work on the host, if the others can carry the cluster", "",
        "It takes the cluster's lock and hands leadership over, so it is safe on all nodes at once: those that "
        "would break quorum refuse. The member stays stopped, also after a reboot, until `member start` or `apply`.",
        "", "user password dry-run ignore-preflight-errors timeout", run_member_stop},
       {"start", "Start this node's member as it was, and wait until it serves", "", "", "",
        "user password dry-run ignore-preflight-errors timeout", run_member_start}});
}

Command rotation_command() {
  return group(
      "rotate-ca", "Replace the CA, with no outage",
      {{"start", "Have every node trust a new CA too, and then take certificates from it", "",
        "The new key stays on this node. Each stage takes effect by apply on each node, or by timers with --apply, and "
        "the next begins only once fresh handshakes with every member work. A rerun goes on with the rotation under "
        "way.",
        "--ca-cert new.crt --ca-key new.key", "ca-cert ca-key by-pin dry-run ignore-preflight-errors timeout",
        run_rotation_start},
       {"status", "Show the stage, how far each member is, and what comes next", "", "", "", with_cluster(""),
        run_rotation_status},
       {"finish", "Remove the old CA", "",
        "It first lists the certificates on record that would stop working, and asks. After it there is no way back.",
        "", "force dry-run ignore-preflight-errors timeout", run_rotation_finish},
       {"abort", "Go back to the old CA", "", "It works until finish.", "",
        "force dry-run ignore-preflight-errors timeout", run_rotation_abort}});
}

Command certs_command() {
  return group(
      "certs", "Check, renew, issue and revoke certificates, and replace the CA",
      {{"check-expiration", "Show when each of this host's certificates expires", "",
        "The exit status is 1 if one is missing, is not valid yet, has expired, or expires within --warn-within. On a "
        "host that holds "
        "only client certificates, or for a --cert-dir that `certs issue` has written, it checks just those.",
        "--warn-within 30d", "warn-within config cert-dir", run_certs_check},
       {"renew", "Renew this node's certificates, keeping their keys and SANs", "[NAME...]",
        "It needs no restart. With the CA key or a fresh invite it needs no running etcd, and works after they have "
        "expired. With neither it asks through etcd, and waits for a node with the key to answer. The CA is never "
        "renewed, and the issuer changes only to one that the running members trust.",
        "all", "within invite force dry-run ignore-preflight-errors config cert-dir timeout", run_certs_renew},
       {"issue", "Write a certificate for a client", "NAME",
        "It reads and writes all of etcd, and cannot serve as a member. A certificate in that folder is kept if it has "
        "over a third of its life left, unless --force is given.",
        "patroni --dir patroni --validity 90d",
        with_cluster("dir validity no-common-name force dry-run ignore-preflight-errors"), run_certs_issue},
       {"list", "List the certificates that are on record", "", "", "", with_cluster(""), run_certs_list},
       {"revoke", "Have every member refuse a certificate, for good", "NAME|SERIAL|FILE...",
        "A FILE is a certificate or an invite, and need not be on record. It takes effect as each member restarts, by "
        "apply or by a timer with --apply. It refuses to revoke a certificate that a member uses.",
        "cp4.invite", with_cluster("force dry-run ignore-preflight-errors"), run_certs_revoke},
       rotation_command()});
}

Command snapshot_command() {
  const std::string which =
      "SNAPSHOT is a file, a name in the backup store, or `latest`: the last change that the store has.";
  return group(
      "snapshot", "Back up and restore",
      {{"save", "Save a snapshot of the database", "[FILE|DIR|-]",
        "An earlier file of that name is replaced only once the new one's checksum matches. In a folder it gets a "
        "dated name, and - is standard output. With none of these it goes to the backup store: compressed, signed, and "
        "encrypted and pruned as "
        "etcd.local.backup says.",
        "backup.db", with_cluster("config dry-run"), run_snapshot_save},
       {"list", "List the snapshots in the backup store or in a folder, by history", "[DIR]",
        "It also lists the spans that can be restored, and what this node has saved before upgrades.", "",
        with_cluster("config"), run_snapshot_list},
       {"status", "Check a snapshot, with no etcd", "SNAPSHOT", which, "backup.db",
        "at skip-hash-check identity history ca-pin config timeout", run_snapshot_status},
       {"verify", "Prove that a snapshot restores", "SNAPSHOT",
        "It restores into a scratch folder, starts a throw-away etcd on loopback, reads every key, and cleans up. It "
        "is safe beside a live member. " +
            which,
        "latest --identity key.txt", "at skip-hash-check identity history ca-pin config timeout", run_snapshot_verify},
       {"restore", "Found a one-member cluster from a snapshot", "SNAPSHOT",
        "It refuses while an old member answers elsewhere, and asks if one runs here. Old data is set aside. "
        "The other nodes then reset and join. " +
            which,
        "backup.db",
        with_render("at invite identity history ca-pin former-ca skip-hash-check skip-phases force dry-run timeout"),
        run_snapshot_restore},
       {"export", "Write a plain snapshot of one moment, for other tools", "FILE|-",
        "Without --at, that is the last change that the backup store has. It needs no etcd.",
        "noon.db --at 2026-01-31T12:00:00Z --identity key.txt",
        "at snapshot identity history ca-pin config dry-run timeout", run_snapshot_export}});
}

Command keys_command() {
  const std::string patterns =
      "In a PREFIX, a * between slashes is any one segment, and a $ at the end makes it a whole key.";
  const auto with_source = [](const char* more) {
    return with_cluster(more) + " snapshot skip-hash-check identity history ca-pin config";
  };
  return group(
      "keys", "See what fills the database and what has changed, and put keys back",
      {{"usage", "Show the keys, bytes, history and writes of each prefix", "[PREFIX]",
        "It shows the largest prefixes, and those that are written most. It prints no value. " + patterns,
        "/registry/ --depth 1", with_source("depth limit"), run_keys_usage},
       {"changes", "List the puts and deletes, by revision and time", "[PREFIX...]",
        "What etcd has compacted comes from the backup store. A time is that of the next pass. It prints no value. " +
            patterns,
        "--deletes --since 30m", with_source("since deletes limit"), run_keys_changes},
       {"restore", "Put back the keys of one moment that are gone", "PREFIX...",
        "It reads etcd's history, or else the backup store, shows what it will do, and asks. It deletes nothing, "
        "leaves out "
        "keys on a lease and those in /etcdboot/, and is safe to run again. " +
            patterns,
        "/service/ --at 20m", with_source("at overwrite force dry-run"), run_keys_restore}});
}

Command timer_command() {
  return group(
      "timer", "Have systemd run maintain",
      {{"enable", "Run maintain again and again, also after a reboot", "",
        "init, join, up, adopt, recover and a restore turn the timer on by themselves, without --apply. An option that "
        "is not named stays as it is.",
        "--apply", "apply no-apply every metrics-file no-metrics-file timeout dry-run", run_timer_enable},
       {"disable", "Remove that timer, and keep it off", "", "", "", "dry-run", run_timer_disable}});
}

Command rollout_command() {
  return group("rollout", "Follow a change as it reaches each member",
               {{"wait", "Wait until every member is healthy, and has the stored config and trust", "",
                 "It fails as soon as a member cannot get there by its timer, or no member runs an uploaded value.", "",
                 with_cluster("ignore-preflight-errors"), run_rollout_wait},
                {"cancel-downgrade", "Cancel etcd's downgrade, so that members can join again", "",
                 "Every member keeps the release that it runs. Those that have not gone back still can.", "",
                 with_cluster("dry-run"), run_rollout_cancel_downgrade}});
}

Command completion_command() {
  return group("completion", "Print a shell completion script",
               {text_command("bash", "For bash", bash_completion), text_command("zsh", "For zsh", zsh_completion),
                text_command("fish", "For fish", fish_completion)});
}

Output run_version(const Call& /*call*/) {
  const std::string version = program_version;
  const std::string openssl = pki::openssl_version();
  return {"etcdboot " + version + " (OpenSSL " + openssl + ")\n",
          doc::Value::map({{"version", version}, {"openssl", openssl}})};
}

Command build_tree() {
  auto root = group(
      "etcdboot", "Bootstrap and look after local etcd, from kubeadm's config files",
      {
          init_command(),
          {"invite", "Write what one new node needs to join, without the CA key", "NAME ADDRESS...",
           "The first ADDRESS is the node's; further addresses and DNS names go into its certificates. NAME may be a "
           "member's, to replace it or renew its certificates. "
           "Until it ends, an invite reads and writes all of etcd. The node's own keys wait in etcd, encrypted for it.",
           "cp2 192.0.2.2 --file cp2.invite",
           with_cluster("file ttl offline config etcd-arg dry-run ignore-preflight-errors"), run_invite},
          join_command(),
          {"up", "Found, join, replace or resume, whichever this node needs", "",
           "The same command and file serve on every node, at every boot. The members are those of discovery-srv or "
           "initial-cluster, and each node needs the CA and its key, or an invite. "
           "It asks nothing, never deletes data, and founds only when every other slot says that it is empty.",
           "--config /etc/etcdboot/cluster.yaml", with_render("invite skip-phases dry-run timeout"), run_up},
          {"adopt", "Take over an etcd that another tool runs under systemd", "",
           "It reads the running process, and keeps the member as it is: its id, name, URLs, data, user, priorities, "
           "CA "
           "and flags. It saves a snapshot, restarts the member under etcdboot's unit, and goes back if that fails. "
           "The "
           "old unit is then kept from starting. Run it on each member in turn.",
           "--dry-run",
           "unit undo etcd-arg invite ca-cert ca-key cert-dir cacert cert key user password skip-phases dry-run force "
           "ignore-preflight-errors timeout",
           run_adopt},
          {"status", "Show the health of the cluster and of each member", "",
           "The exit status is 1 if a member is not healthy, an alarm is raised, a second copy of the data runs, "
           "or a fault stands, such as a lost CA key or a revoked certificate that still works.",
           "-o json", with_cluster("ignore-preflight-errors"), run_status},
          {"doctor", "Find what is wrong here and in the cluster, and say how to fix it", "",
           "It makes every check, also while this node's member is down, and changes nothing. The worst comes first. "
           "The exit status is 1 for a fault, and 0 for mere warnings and hints. -v lists what is checked.",
           "", with_cluster("ignore-preflight-errors"), run_doctor},
          {"apply", "Render this member again, and restart it if that changes it", "",
           "Renders from the stored config, the node's remembered layer and what is given now, and prints the "
           "difference. One node restarts at a time, and only if the rest keep quorum. "
           "If the new process does not become healthy, the old manifest or unit comes back.",
           "--etcd-arg quota-backend-bytes=8589934592",
           with_render("forget restart ca-pin invite local force dry-run timeout"), run_apply},
          {"env", "Print the shell exports that make etcdctl work", "",
           "Use it as eval \"$(etcdboot env)\". The endpoint is this node's member, unless --endpoints names others. "
           "It asks no member, so it works while the cluster is down.",
           "--endpoints 192.0.2.2", "endpoints cacert cert key cert-dir", run_env},
          member_command(),
          config_command(),
          certs_command(),
          snapshot_command(),
          keys_command(),
          {"maintain", "One pass of all upkeep that is due", "",
           "It renews certificates, also for nodes without the CA key, applies revocations and stages of a rotation, "
           "compacts and defragments, saves the latest changes, saves and prunes snapshots, and reports this node to "
           "the cluster. "
           "It is safe on all nodes at once, and silent when nothing is due. Only with --apply does it "
           "stop a member. It takes its variables from /etc/default/etcdboot.",
           "--apply", "apply stay metrics-file force dry-run timeout", run_maintain},
          timer_command(),
          rollout_command(),
          {"defrag", "Defragment each member, and clear a NOSPACE alarm once there is room", "",
           "One member at a time, under the cluster's lock. The leader goes last, and hands over first. It refuses if "
           "a "
           "member's disk is known to lack room for the copy.",
           "--compact", with_cluster("compact dry-run force ignore-preflight-errors"), run_defrag},
          {"recover", "Make a survivor that has lost quorum a one-member cluster", "",
           "It restores a copy of the data as a new cluster, with a new id, and sets the original aside. It refuses "
           "while a majority of the voters answers, or may be alive.",
           "--force", with_render("invite skip-phases force dry-run timeout"), run_recover},
          {"reset", "Leave the cluster, stop etcd, and set its data and certificates aside", "",
           "Nothing is deleted without --purge, and never the last CA key of a cluster that lives on. The last voter "
           "needs --local.",
           "--force", with_cluster("force local keep-ca purge dry-run config ignore-preflight-errors cri-socket"),
           run_reset},
          completion_command(),
          {"version", "Print the version, and that of the linked OpenSSL", "", "", "", "", run_version},
      });
  root.description =
      "Exit status: 0 done; 1 failed while running; 2 refused before any change; 3 invalid config or usage.";
  return root;
}

}  // namespace

const Command* Command::child(const std::string& word) const {
  return first_where(children, [&](const Command& each) { return each.name == word; });
}

std::vector<const Flag*> Command::accepted_flags() const {
  const auto names = text::words(flags + " output rootfs v");
  std::vector<const Flag*> accepted;
  for (const auto& flag : all_flags()) {
    if (action && contains(names, flag.name)) accepted.push_back(&flag);
  }
  return accepted;
}

const Command& command_tree() {
  static const Command root = build_tree();
  return root;
}

void walk(const Command& command, const std::string& path,
          const std::function<void(const Command&, const std::string&)>& visit) {
  visit(command, path);
  for (const auto& child : command.children) walk(child, path + " " + child.name, visit);
}

}  // namespace etcdboot::cmd
