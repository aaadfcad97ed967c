#pragma once

#include <climits>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace covey {

/// Protobuf's limit on one message, and so on an ONNX file.
inline constexpr std::uint64_t max_onnx_bytes = INT_MAX;

/// A model and all its weights in one string, for `model_request::file`. That is one ONNX message
/// if it fits in `limit` bytes. Otherwise it is a package (see package.hpp) of more than `limit`.
/// Throws `input_error` for a damaged file, and for weights that are missing, too short, or outside
/// the model's folder.
std::shared_ptr<const std::string> read_model_file(const std::filesystem::path& file,
                                                   std::uint64_t limit = max_onnx_bytes);

}  // namespace covey
