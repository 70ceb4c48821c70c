#pragma once

#include <optional>

#include "phases/commands.hpp"
#include "phases/common/certificates.hpp"
#include "phases/common/given.hpp"
#include "phases/common/local.hpp"
#include "phases/common/pod.hpp"

namespace etcdboot::phases {

/// What the phases of init share.
struct Founding {
  Run& run;
  Given given;
  Strings selected;
  render::Plan plan = {};
  /// Init's own unfinished work, from this run or an earlier one.
  std::optional<node::Journal> journal = {};
  /// The peer URLs of all founders, this one too; empty where a discovery service will tell.
  std::optional<net::Urls> founders = {};
  std::optional<Certificates> certificates = {};
  std::optional<Pod> pod = {};
  Report report = {};
};

/// The founders, looked up once. A node's SRV target goes into the plan's SANs.
const net::Urls& find_founders(Founding& founding);
/// The certificates of the selected phases, made once, in memory.
const Certificates& founding_certificates(Founding& founding);

void preflight_init(Founding& founding);
/// Throws a preflight Error if this node has been a member, and has lost its data.
void refuse_wiped_member(Run& run, const Local& local);

void await_founders(Founding& founding);
void upload_first_config(Founding& founding);
void seal_founder(Founding& founding);
/// Finishes a seal that a kill cut short.
void resume_seal(Founding& founding);

}  // namespace etcdboot::phases
