#pragma once

#include <string>

#include "lib/doc/value.hpp"

/// Each command's report as text for a person.
namespace etcdboot::cmd {

std::string print_nothing(const doc::Value& report);
std::string print_text(const doc::Value& report);
std::string print_yaml(const doc::Value& report);
std::string print_version(const doc::Value& report);

std::string print_init(const doc::Value& report);
std::string print_join(const doc::Value& report);
std::string print_up(const doc::Value& report);
std::string print_invite(const doc::Value& report);
std::string print_status(const doc::Value& report);
std::string print_diagnosis(const doc::Value& report);
std::string print_rollout(const doc::Value& report);
std::string print_members(const doc::Value& report);
std::string print_changes(const doc::Value& report);

std::string print_validation(const doc::Value& report);
std::string print_explanation(const doc::Value& report);
std::string print_upload(const doc::Value& report);

std::string print_exports(const doc::Value& report);

std::string print_expiry(const doc::Value& report);
std::string print_renewal(const doc::Value& report);
std::string print_issued(const doc::Value& report);
std::string print_certificates(const doc::Value& report);
std::string print_rotation(const doc::Value& report);
std::string print_snapshots(const doc::Value& report);
std::string print_verified(const doc::Value& report);
std::string print_saved(const doc::Value& report);
std::string print_snapshot(const doc::Value& report);
std::string print_refounded(const doc::Value& report);
std::string print_defrag(const doc::Value& report);

}  // namespace etcdboot::cmd
