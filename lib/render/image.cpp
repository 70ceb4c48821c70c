#include "lib/render/image.hpp"

#include <fmt/core.h>

#include <array>

#include "lib/doc/json.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::render {
namespace {

struct Default {
  std::uint64_t since_kubernetes_minor;
  const char* tag;
};

// The last etcd tag seen in each minor of kubeadm.
constexpr std::array<Default, 14> default_tags{{
    {0, "3.3.10"},
    {16, "3.3.17-0"},
    {17, "3.4.3-0"},
    {19, "3.4.13-0"},
    {22, "3.5.5-0"},
    {23, "3.5.4-0"},
    {26, "3.5.6-0"},
    {27, "3.5.7-0"},
    {28, "3.5.12-0"},
    {29, "3.5.24-0"},
    {34, "3.6.5-0"},
    {35, "3.6.6-0"},
    {36, "3.6.8-0"},
    {37, "3.7.0-0"},
}};
constexpr const char* fallback_tag = "3.6.5-0";

config::Field tag_for_kubernetes(const config::Field& version, Diagnostics& diagnostics) {
  if (!version) return {fallback_tag, {"default"}};
  const auto word = path::base_name(text::lower(version.value));
  const auto digits = word.substr(std::min(word.find_first_of("0123456789"), word.size()));
  const auto numbers = text::split(digits.substr(0, digits.find_first_not_of("0123456789.")), '.');
  const auto minor = numbers.size() > 1 && numbers[0] == "1" ? text::parse_unsigned(numbers[1]) : std::nullopt;
  if (minor) {
    const auto entry = std::find_if(default_tags.rbegin(), default_tags.rend(),
                                    [&](const Default& each) { return each.since_kubernetes_minor <= *minor; });
    return {entry->tag, version.origin};
  }
  if (word.starts_with("stable") || word.starts_with("latest")) {
    diagnostics.warn(version.origin, fmt::format("kubernetesVersion {} is not looked up; the etcd tag is {}",
                                                 text::quote(version.value), fallback_tag));
  } else {
    diagnostics.refuse(version.origin, "kubernetesVersion " + text::quote(version.value) + " is not a version",
                       "write it as v1.34.3");
  }
  return {fallback_tag, {"default"}};
}

void check_characters(const config::Field& field, const char* what, std::string_view more, const char* example,
                      Diagnostics& diagnostics) {
  const auto allowed = std::string("abcdefghijklmnopqrstuvwxyz0123456789._-:").append(more);
  if (text::lower(field.value).find_first_not_of(allowed) == std::string::npos && !text::has(field.value, "//")) return;
  diagnostics.refuse(field.origin,
                     fmt::format("{} {} cannot be part of an image's name", what, text::quote(field.value)),
                     fmt::format("write it as {}", example));
}

// A `version` describes one tag or binary, and does not outlive it when a higher layer names another.
config::Field stated_version(const Inputs& inputs) {
  config::Field version;
  std::string tag;
  for (const auto* section : sections(inputs)) {
    if (section->image_tag && !tag.empty() && section->image_tag.value != tag) version = {};
    if (tag.empty() && section->binary.value != config::no_binary) tag = section->binary.value;
    if (section->image_tag) tag = section->image_tag.value;
    version.override_with(section->version);
  }
  return version;
}

}  // namespace

Reference split_reference(const std::string& reference) {
  const auto digest = std::min(reference.find('@'), reference.size());
  const auto slash = reference.rfind('/', digest);
  const auto start = slash == std::string::npos ? 0 : slash + 1;
  const auto end = std::min(reference.find(':', start), digest);
  return {reference.substr(0, start == 0 ? 0 : slash), reference.substr(start, end - start),
          reference.substr(end == digest ? end : end + 1)};
}

flags::Release release_of(const std::string& reference) {
  return flags::Version::parse(split_reference(reference).tag);
}

std::string program_in(const std::string& reference) {
  return reference.starts_with('/') ? text::cut(reference, ":").before : "";
}

std::string version_field(const Image& image) {
  return program_in(image.reference).empty() ? "etcd.local.imageTag" : "etcd.local.systemd.binary";
}

std::string newest_tag(int minor) {
  const auto entry = std::find_if(default_tags.rbegin(), default_tags.rend(), [&](const Default& each) {
    return std::string_view(each.tag).starts_with(flags::Version{minor}.series() + ".");
  });
  return entry != default_tags.rend() ? entry->tag : fallback_tag;
}

Image describe_image(const std::string& reference, const Origin& origin, const config::Field& version,
                     Diagnostics& diagnostics) {
  const auto tag = split_reference(reference).tag;
  Image image{reference, flags::Version::parse(version ? version.value : tag), origin};
  const auto& blamed = version ? version.origin : origin;
  if (version && !image.release) {
    diagnostics.refuse(blamed, "version " + text::quote(version.value) + " is not a version of etcd 3",
                       "write it as 3.5.21");
  } else if (!image.release) {
    diagnostics.warn(blamed, "the image tag " + text::quote(tag) +
                                 " gives no etcd version, so flags are neither translated nor "
                                 "checked against one; set etcd.local.version");
  } else if (image.release->minor < flags::oldest_minor) {
    diagnostics.refuse(blamed, "etcd " + image.release->str() + " is older than etcdboot supports", "use 3.3 or later");
    image.release.reset();
  } else if (image.release->minor > flags::newest_minor) {
    diagnostics.warn(blamed, fmt::format("etcd {} is newer than etcdboot knows; its flags are checked as for 3.{}",
                                         image.release->str(), flags::newest_minor));
  }
  return image;
}

void pin_image(Inputs& inputs, const std::string& reference) {
  const auto parts = split_reference(reference);
  auto& etcd = inputs.nodes.emplace_back().etcd;
  const auto binary = program_in(reference);
  etcd.binary.value = binary.empty() ? config::no_binary : binary;
  if (!binary.empty()) return;
  etcd.image_repository.value = parts.repository;
  etcd.image_tag.value = parts.tag;
}

void pin_image_over_patches(Inputs& inputs, const std::string& reference) {
  if (!program_in(reference).empty()) return;
  const auto container = doc::Value::map({{"name", "etcd"}, {"image", reference}});
  doc::Value patch;
  patch.slot("spec").slot("containers").push(container);
  inputs.patches.push_back({"etcd-image.json", doc::to_json(patch)});
}

Image choose_image(const Inputs& inputs, Diagnostics& diagnostics) {
  // A member that leaves systemd keeps its version.
  const bool runs_binary = !program_in(inputs.running_image).empty();
  const auto running_image = runs_binary ? "" : inputs.running_image;
  const auto running_version = runs_binary ? release_of(inputs.running_image) : inputs.running_version;
  const auto running = split_reference(running_image);
  config::Field repository{running.repository.empty() ? "registry.k8s.io" : running.repository, {"default"}};
  repository.override_with(highest(inputs, &config::Cluster::image_repository));
  repository.override_with(highest(inputs, &config::LocalEtcd::image_repository));
  while (repository.value.ends_with('/')) repository.value.pop_back();
  check_characters(repository, "imageRepository", "/[]", "registry.example.com/k8s", diagnostics);

  auto tag = tag_for_kubernetes(highest(inputs, &config::Cluster::kubernetes_version), diagnostics);
  if (running_version && flags::Version::parse(tag.value) != running_version) {
    tag = {running_version->str() + "-0", {"what the cluster runs"}};
  }
  if (!running_image.empty()) tag = {running.tag, {"what runs now"}};
  tag.override_with(highest(inputs, &config::LocalEtcd::image_tag));
  check_characters(tag, "imageTag", "@", "3.5.21-0", diagnostics);

  const bool stays = !running_image.empty() && tag.value == running.tag &&
                     (repository.value == running.repository || repository.origin.source == "default");
  const auto name = repository.value == running.repository ? running.name : "etcd";
  const auto reference =
      fmt::format("{}/{}{}{}", repository.value, name, tag.value.starts_with('@') ? "" : ":", tag.value);
  return describe_image(stays ? running_image : reference, tag.origin, stated_version(inputs), diagnostics);
}

}  // namespace etcdboot::render
