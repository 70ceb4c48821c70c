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
/// Adds a top document that names this image or binary, whatever the others say.
void pin_image(Inputs& inputs, const std::string& reference);
/// For when a patch may name another image.
void pin_image_over_patches(Inputs& inputs, const std::string& reference);
/// `reference`, with the etcd version that `version`, or else its tag, gives.
Image describe_image(const std::string& reference, const Origin& origin, const config::Field& version,
                     Diagnostics& diagnostics);

struct Reference {
  /// All before the image's own name.
  std::string repository;
  std::string name;
  /// With any digest.
  std::string tag;
};
Reference split_reference(const std::string& reference);
/// The etcd version that its tag gives.
flags::Release release_of(const std::string& reference);

/// The binary in what stands for the image of a member under systemd; "" for a real image.
std::string program_in(const std::string& reference);

/// The field of the config that chooses its version, for advice.
std::string version_field(const Image& image);

/// The newest tag that kubeadm is known to use for a minor of etcd.
std::string newest_tag(int minor);

}  // namespace etcdboot::render
