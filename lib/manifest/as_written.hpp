#pragma once

#include "lib/manifest/manifest.hpp"

/// A patch cannot express how an adopted pod's command line and environment were spelled. So the adopted patch holds a
/// record of that spelling, beside what the config rendered at adoption.
namespace etcdboot::manifest {

constexpr const char* adopted_patch = "etcd-adopted.yaml";
/// The key of that record in the adopted patch.
constexpr const char* record_key = "$adopted";

doc::Value record_of(const Manifest& written, const Manifest& rendered);

/// Whether the config renders the same flags, variables and image as it did at adoption.
bool is_as_recorded(const Manifest& rendered, const doc::Value& record);

/// `rendered`, spelled as the adopted pod was. While `is_as_recorded` holds, the whole invocation is taken from the
/// record; after that, only the program and each flag and variable whose value is unchanged. Probes of the metrics
/// listener follow that listener, and the annotation follows the client URLs.
Manifest as_written(const Manifest& rendered, const doc::Value& record);

}  // namespace etcdboot::manifest
