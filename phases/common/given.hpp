#pragma once

#include <string>
#include <vector>

#include "lib/render/render.hpp"
#include "phases/run.hpp"

namespace etcdboot::phases {

constexpr const char* command_line_source = "command line";
constexpr const char* standard_input_source = "standard input";

/// The config that this run was given: each file, then the command line.
struct Given {
  struct Part {
    std::string name;
    config::Documents documents;
  };
  std::vector<Part> parts;
  std::vector<manifest::Patch> patches;
  /// The directory that they came from, if one was given.
  std::string patches_dir;
  /// What was wrong with the files. Rendering reports it together with its own findings.
  Diagnostics diagnostics;

  /// Whether a file holds a ClusterConfiguration.
  bool has_cluster_file() const;
  /// Drops the node documents that fail `keep`. The command line stays.
  void keep_nodes(const std::function<bool(const config::Node&)>& keep);
  /// Lays all this over `inputs`.
  void add_to(render::Inputs& inputs) const;
  render::Inputs inputs() const;
};

/// Reads the files and the flags.
Given read_documents(Run& run);
/// Takes from the node's documents what concerns this run: the patches, `dryRun` and the timeout.
void read_run_settings(Run& run, Given& given);
/// Both, keeping the node documents of one kind.
Given read_given(Run& run, config::Node::Kind kind);

/// Renders, shows the notices, and throws all problems together, `earlier` ones first.
render::Plan render_checked(Run& run, render::Inputs inputs, Diagnostics earlier = {});
/// If the files have problems, throws them with all else that shows without the cluster.
void raise_file_problems(Run& run, const Given& given);

}  // namespace etcdboot::phases
