#pragma once

#include <string>
#include <string_view>

/// Path arithmetic that never looks at a disk.
namespace etcdboot::path {

/// Without `.`, `..`, doubled slashes or a final slash.
std::string clean(std::string_view path);
std::string parent(std::string_view path);
std::string base_name(std::string_view path);
std::string join(std::string_view folder, std::string_view name);
/// Whether the clean path `path` is `folder` or lies below it.
bool within(std::string_view path, std::string_view folder);

}  // namespace etcdboot::path
