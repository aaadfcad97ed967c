#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/formats/tensor_value.hpp"
#include "core/inference/outline.hpp"
#include "core/onnx/stage_package.hpp"

namespace covey {

/// A user's model, whose weights stay on disk. Used by one thread.
class onnx_model {
public:
  /// Throws `input_error` for a damaged file, and for weights that are missing, too short, or
  /// outside the model's folder.
  explicit onnx_model(const std::filesystem::path& file);
  ~onnx_model();

  const std::vector<tensor_spec>& inputs() const;
  const std::vector<tensor_spec>& outputs() const;
  const std::map<std::string, std::string>& metadata() const;

  /// Runs one item through the model, piece by piece, to learn every tensor's type and size.
  /// Without an item it uses a synthetic one, with free axes of length 1. Call it once, before what
  /// follows. Throws `input_error` with ONNX Runtime's reason if that refuses the model or the
  /// item.
  void infer_shapes(const std::vector<tensor_value>& item);

  const model_outline& outline() const;

  /// It may outlive this object.
  std::shared_ptr<const stage_package> package(layer_run run) const;

  /// What `time_probe` needs to time every layer. It holds no large weights.
  std::vector<std::byte> probe() const;

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace covey
