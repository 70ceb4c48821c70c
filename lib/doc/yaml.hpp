#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/doc/value.hpp"

namespace etcdboot::doc {

constexpr std::size_t max_file_size = std::size_t{4} << 20U;
constexpr std::size_t max_nesting = 100;
/// The most values, and the most bytes of text, that one file may hold once every alias is expanded.
constexpr std::size_t max_values = 250'000;
constexpr std::size_t max_expanded_size = 4 * max_file_size;

/// Which wins if a `<<` brings a key that the map has too. YAML says the map's own; for etcd it is the later one.
enum class Merges { own_key_wins, later_key_wins };

/// The non-empty documents of a YAML or JSON file, with aliases and `<<` merges resolved. Throws an invalid-input Error
/// that names `source` and the line for bad syntax or an exceeded limit.
std::vector<Value> read_yaml(std::string_view bytes, const std::string& source, Merges merges = Merges::own_key_wins);

/// Block-style YAML with sorted keys, laid out as kubeadm does. A string always reads back as a string.
std::string to_yaml(const Value& value);
/// YAML on one line, for a message.
std::string to_flow_yaml(const Value& value);

}  // namespace etcdboot::doc
