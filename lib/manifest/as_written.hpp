#pragma once

#include "lib/manifest/manifest.hpp"

/// What a patch cannot say of an adopted pod: how its command line and environment are written. The adopted patch
/// holds a record of that, beside what the config rendered then.
namespace etcdboot::manifest {

constexpr const char* adopted_patch = "etcd-adopted.yaml";
/// The record's key in that patch.
constexpr const char* record_key = "$adopted";

doc::Value record_of(const Manifest& written, const Manifest& rendered);

/// Whether the config renders the same flags, variables and image as it did then.
bool is_as_recorded(const Manifest& rendered, const doc::Value& record);

/// `rendered` in the record's words: all of them while it is as recorded, and after that the program, and each flag and
/// variable that still has its value. Probes that went to the metrics listener follow it, and the annotation follows
/// the client URLs.
Manifest as_written(const Manifest& rendered, const doc::Value& record);

}  // namespace etcdboot::manifest
