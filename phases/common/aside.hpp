#pragma once

#include <string>

#include "lib/manifest/manifest.hpp"
#include "phases/run.hpp"

/// Never losing what a member had.
namespace etcdboot::phases {

/// Names what one command sets aside: the time, and a few random digits.
std::string fresh_stamp();

/// Renames the member's data beside itself, says so, and notes it for `reset --purge`. Stop etcd first.
Strings set_data_aside(const Run& run, const manifest::Manifest& manifest, const std::string& stamp);
/// Keeps a copy of a manifest that is about to be replaced, outside the kubelet's folder.
void back_up_manifest(const Run& run, const manifest::Manifest& manifest, const std::string& stamp);

/// Throws a preflight Error if `next` would start the member without the data that `installed` has.
void refuse_empty_start(const Run& run, const manifest::Manifest& installed, const manifest::Manifest& next);

}  // namespace etcdboot::phases
