#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "core/inference/model_file.hpp"
#include "core/inference/onnx_model.hpp"

namespace covey {

/// Version 1 of the format, little-endian:
///
///     8 bytes  "covey-st"
///     4 bytes  the version
///     4 bytes  the size of the model
///     an ONNX model, whose large tensors give offsets from the start of the weights
///     the weights; they and each tensor in them start at a multiple of 64 bytes
std::shared_ptr<const stage_package> make_package(const onnx::ModelProto& model,
                                                  weight_reader weights);

/// The package's model, serialised, with every large tensor pointing into that file by its name.
/// Throws `protocol_error` for a damaged package, or one of another version.
std::string model_in_package(const std::filesystem::path& file);

/// A new folder among the system's temporary files, removed with this object.
class package_folder {
public:
  package_folder();
  package_folder(const package_folder&) = delete;
  package_folder& operator=(const package_folder&) = delete;
  ~package_folder();

  const std::filesystem::path& path() const { return path_; }

  /// Takes the place of the package before, which sessions that have it open still see.
  std::filesystem::path write(const stage_package& package) const;

private:
  std::filesystem::path path_;
};

}  // namespace covey
