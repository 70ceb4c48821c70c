#pragma once

#include "lib/render/render.hpp"

namespace etcdboot::phases {

/// A list of what `plan` changes in `installed`: each flag, variable and the image, with its old and new value and the
/// new one's origin; and the names of the other parts of the pod that differ.
doc::Value list_changes(const manifest::Manifest& installed, const render::Plan& plan);

}  // namespace etcdboot::phases
