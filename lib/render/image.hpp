#pragma once

#include <string>

#include "lib/render/inputs.hpp"

namespace etcdboot::render {

struct Image {
  std::string reference;
  flags::Release release;
  /// Where the tag came from.
  Origin origin;
};

Image choose_image(const Inputs& inputs, Diagnostics& diagnostics);
/// Adds a highest document that names this image or binary, and so overrides all others.
void pin_image(Inputs& inputs, const std::string& reference);
/// Adds a last patch that names this image, in case an earlier patch names a different one.
void pin_image_over_patches(Inputs& inputs, const std::string& reference);
/// `reference`, with the etcd version that `version`, or else its tag, gives.
Image describe_image(const std::string& reference, const Origin& origin, const config::Field& version,
                     Diagnostics& diagnostics);

struct Reference {
  /// The registry and path before the image's own name.
  std::string repository;
  std::string name;
  /// The tag, followed by the digest if there is one.
  std::string tag;
};
Reference split_reference(const std::string& reference);
/// The etcd version that the reference's tag gives.
flags::Release release_of(const std::string& reference);

/// The binary's path, if `reference` is for a member under systemd; "" for a container image.
std::string program_in(const std::string& reference);

/// The config field that chooses the image's or binary's version, for advice.
std::string version_field(const Image& image);

/// The newest tag that kubeadm is known to use for a minor of etcd.
std::string newest_tag(int minor);

}  // namespace etcdboot::render
