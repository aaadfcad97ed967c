#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "core/onnx/model_file.hpp"
#include "core/onnx/stage_package.hpp"

namespace covey {

/// A package is a model and its weights in one file of any size. It holds a stage of a pipeline, or
/// a model to train that is too large for one ONNX message. Version 1 of the format, little-endian:
///
///     8 bytes  "covey-st"
///     4 bytes  the version
///     4 bytes  the size of the model
///     an ONNX model, whose large tensors give offsets from the start of the weights
///     the weights; they and each tensor in them start at a multiple of 64 bytes
std::shared_ptr<const stage_package> make_package(const onnx::ModelProto& model,
                                                  weight_reader weights);

/// The package's model, serialised, with its large weights pointing into that file by its name.
/// Throws `protocol_error` for a damaged package, or one of another version.
std::string model_in_package(const std::filesystem::path& file);

bool is_package(std::string_view bytes);

/// The name that a package in memory goes by.
inline constexpr auto package_in_memory = "the model";

/// The same for a package in memory, where the offsets of large tensors are into `bytes`.
std::string model_in_package_bytes(std::string_view bytes);

/// A new folder among the system's temporary files, removed with this object.
class package_folder {
public:
  package_folder();
  package_folder(const package_folder&) = delete;
  package_folder& operator=(const package_folder&) = delete;
  ~package_folder();

  const std::filesystem::path& path() const { return path_; }

  /// Replaces the previous package. A session that has that one open can still read it.
  std::filesystem::path write(const stage_package& package) const;

private:
  std::filesystem::path path_;
};

}  // namespace covey
