#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace covey {

/// The file that an ONNX model, which must exist, names for its external weights. That file need
/// not exist. Unset if the name is absolute or leads out of the model's folder, by a link too.
std::optional<std::filesystem::path> weights_path(const std::filesystem::path& model,
                                                  const std::string& location);

}  // namespace covey
