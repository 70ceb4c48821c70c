#include "phases/common/pod.hpp"

#include <fmt/core.h>

#include "lib/etcd/peer.hpp"
#include "lib/host/process.hpp"
#include "lib/manifest/pod.hpp"
#include "lib/node/data.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::phases {
namespace {

// Longer than the kubelet takes to replace a pod in place.
constexpr auto nudge_interval = 35s;

// The kubelet gives etcd 30 s to end before it kills it.
Duration stop_limit(const Run& run) { return std::max<Duration>(run.timeout, 45s); }

int process_of(const Run& run, const manifest::Manifest& manifest) {
  return manifest.data_dir().empty() ? 0 : node::Data(run.files, manifest).process();
}

}  // namespace

Pod::Pod(Run& run, std::string name) : run_(run), pod_(run.files, std::move(name)) {}

bool Pod::fetch_image(const std::string& image) {
  pull_fault_ = pod_.fetch_image(image, run_.timeout);
  missing_image_ = pull_fault_.empty() ? "" : image;
  if (!pull_fault_.empty()) run_.say("cannot pull " + image + "; the kubelet may have credentials of its own");
  return pull_fault_.empty();
}

void Pod::start(const manifest::Manifest& manifest) {
  const auto installed = run_.files.read(manifest::file);
  // The process of a manifest that stays as it is counts as the new one.
  if (manifest.text() == manifest_.text() && installed == manifest.text()) return;
  old_process_ = installed && installed != manifest.text() ? process_of(run_, manifest) : 0;
  manifest_ = manifest;
  pull_grace_.reset();
  next_nudge_ = pod_.holds(manifest.text()) ? std::nullopt : std::optional(Deadline(nudge_interval));
  pod_.start(manifest.text());
}

void Pod::stop(const manifest::Manifest& running) {
  pod_.stop(stop_limit(run_), [&] { return process_of(run_, running) == 0; });
}

void Pod::restart(const manifest::Manifest& running, const manifest::Manifest& next) {
  const HoldSignals hold;
  stop(running);
  pod_.await_cleanup();
  start(next);
}

// Now and then the kubelet never starts a pod that returns unchanged just after it was removed.
void Pod::nudge_if_overlooked() {
  if (!next_nudge_ || !next_nudge_->has_passed() || pod_.has_sandbox() || pod_.is_running()) return;
  run_.say("the kubelet has not taken up the manifest; writing it again");
  const auto manifest = manifest_;
  restart(manifest, manifest);
}

std::optional<Pending> Pod::launching() {
  if (!pod_.has_runtime() || pod_.has_started()) return std::nullopt;
  nudge_if_overlooked();
  if (missing_image_ != manifest_.image()) {
    return Pending{"the kubelet to start etcd", 1, 0, "", "see the kubelet's log: journalctl -u kubelet"};
  }
  const auto* const fix = "load or push the image, or correct imageRepository and imageTag";
  const auto lowered = text::lower(pull_fault_);
  const bool may_succeed = text::has(lowered, "authoriz") || text::has(lowered, "denied") ||
                           text::has(lowered, "forbidden") || text::has(lowered, "in time");
  if (!pull_grace_ && !may_succeed && pod_.has_sandbox()) pull_grace_ = Deadline(5s);
  if (pull_grace_ && pull_grace_->has_passed())
    throw Error("the image " + missing_image_ + " is missing, and cannot be pulled: " + pull_fault_, fix);
  return Pending{"the kubelet to pull the image " + missing_image_, 1, 0, pull_fault_, fix};
}

std::optional<Pending> Pod::starting(etcd::Client& own, etcd::Status& status) {
  if (const auto ended = pod_.ended()) {
    throw Error(fmt::format("etcd exited with status {}: {}", ended->status, ended->cause),
                "mend the cause, then run the command again");
  }
  if (old_process_ != 0 && process_of(run_, manifest_) == old_process_ && !pod_.has_started()) {
    return Pending{"the kubelet to stop the old etcd", 0, 0, "", "check that the kubelet runs"};
  }
  old_process_ = 0;
  if (!pod_.is_running()) {
    if (auto pending = launching()) return pending;
  }
  try {
    status = own.status();
    return std::nullopt;
  } catch (const etcd::Failure& failure) {
    if (failure.cause() == etcd::Cause::certificate) throw;
    const auto words = pod_.last_words();
    // A member that is receiving a snapshot does not answer, but its data grows.
    const auto received = run_.files.size_of_tree(path::join(manifest_.data_dir(), "member/snap"));
    return Pending{"etcd to reach its cluster and answer", 2, received,
                   words.empty() ? failure.what() : "its last log line is: " + words,
                   "check that the peers run, and that the peer port is open in both directions"};
  }
}

etcd::Status Pod::await_answer(const net::Tls& tls) {
  etcd::Client own(manifest_.local_endpoints(), tls);
  etcd::Status status;
  run_.await([&] { return starting(own, status); });
  return status;
}

etcd::Status Pod::await_healthy(const net::Tls& tls) {
  etcd::Client own(manifest_.local_endpoints(), tls);
  etcd::Status status;
  run_.await([&]() -> std::optional<Pending> {
    if (auto pending = starting(own, status)) return pending;
    try {
      if (!status.is_learner) own.get("health");
      return std::nullopt;
    } catch (const etcd::Failure& failure) {
      if (!failure.is_passing()) throw;
      return Pending{"etcd to have a leader", 3, status.applied_index, failure.what(),
                     "check that a majority of the members run"};
    }
  });
  return status;
}

node::StaticPod::Ended run_in_image(Run& run, const std::string& image, const Strings& command,
                                    const std::vector<config::Volume>& volumes,
                                    const std::function<std::uint64_t()>& progress) {
  Pod pod(run, helper_pod);
  if (!pod.under_kubelet().has_runtime())
    throw Error("no container runtime answers, so nothing can be run from the image " + image,
                "start the kubelet and its runtime");
  auto spec = manifest::build_helper_pod(helper_pod, image, command, volumes);
  // The kubelet does not run a pod again that it has seen end, so each is new.
  spec.slot("metadata").slot("annotations").slot("etcdboot/run") = pki::random_hex(8);
  manifest::find_container(spec)->slot("env").push(doc::Value::map({{"name", "ETCDCTL_API"}, {"value", "3"}}));
  node::StaticPod::Ended result;
  pod.fetch_image(image);
  try {
    pod.start(manifest::Manifest(spec));
    run.await([&]() -> std::optional<Pending> {
      if (auto pending = pod.launching()) return pending;
      const auto ended = pod.under_kubelet().ended();
      if (!ended) return Pending{command.front() + " to finish", 2, progress ? progress() : 0};
      result = *ended;
      return std::nullopt;
    });
  } catch (const Error&) {
    clear_helper(run);
    throw;
  }
  clear_helper(run);
  return result;
}

void clear_helper(Run& run) {
  const HoldSignals hold;
  node::StaticPod helper(run.files, helper_pod);
  if (helper.is_installed() || helper.is_running()) helper.stop(stop_limit(run));
}

void require_image(Run& run, Pod& pod, const std::string& image) {
  if (pod.fetch_image(image)) return;
  try {
    run_in_image(run, image, {"etcd", "--version"}, {});
  } catch (const Error& error) {
    throw error.followed_by("nothing was changed, and the member runs as before");
  }
  pod.fetch_image(image);
}

bool runs_manifest(const Run& run, const manifest::Manifest& manifest) {
  const int process = process_of(run, manifest);
  return process > 0 && host::started_after(process, run.files.real(manifest::file));
}

std::optional<Pending> awaited_inbound(Run& run, const manifest::Manifest& manifest, const etcd::MemberList& list,
                                       const net::Tls& peer_tls) {
  net::Urls voters;
  for (const auto& member : list.members) {
    if (!member.is_learner) append(voters, member.peer_urls);
  }
  const auto is_here = [&](const net::Ip& ip) { return ip.is_loopback() || run.facts().has(ip); };
  const bool has_neighbour = std::any_of(voters.begin(), voters.end(),
                                         [&](const net::Url& url) { return is_here(url.ip().value_or(net::Ip())); });
  const auto connections = [&] {
    std::vector<host::Inbound> all;
    for (const auto& url : manifest.settings().urls("listen-peer-urls"))
      append(all, host::inbound_connections(url.port));
    std::erase_if(all, [&](const host::Inbound& each) { return is_here(each.from) && !has_neighbour; });
    return all;
  };
  const auto urls = text::join(net::to_strings(manifest.peer_urls()), ",");
  const Pending unreached{"a voter to connect to this node's peer port", 4, 0, "no member has reached " + urls,
                          "open that port to the other members in the firewall"};
  const auto before = connections();
  if (before.empty()) return unreached;
  for (const auto& answer : etcd::ask_peers(voters, peer_tls)) {
    if (!answer.fault.empty())
      return Pending{"a fresh connection to every voter", 4, 1, answer.url.str() + ": " + answer.fault,
                     "see `etcdboot status` on a member"};
  }
  // A voter's stream lasts. A port scan, or a handshake that fails, does not.
  pause_for(20ms);
  const auto after = connections();
  return std::find_first_of(before.begin(), before.end(), after.begin(), after.end()) != before.end()
             ? std::nullopt
             : std::optional(unreached);
}

}  // namespace etcdboot::phases
