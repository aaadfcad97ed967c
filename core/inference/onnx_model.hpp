#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/formats/tensor_value.hpp"
#include "core/inference/outline.hpp"
#include "core/onnx/stage_package.hpp"

namespace covey {

/// The model may be sound, but does not run on this item.
struct unfit_item : input_error {
  using input_error::input_error;
};

/// A user's model, whose weights stay on disk. Used by one thread.
class onnx_model {
public:
  /// Throws `input_error` for a damaged file, and for weights that are missing, too short, or
  /// outside the model's folder.
  /// An input with a default stays a constant unless it is `supplied`.
  explicit onnx_model(const std::filesystem::path& file,
                      const std::set<std::string>& supplied = {});
  ~onnx_model();

  const std::vector<tensor_spec>& inputs() const;
  const std::vector<tensor_spec>& outputs() const;
  const std::map<std::string, std::string>& metadata() const;

  /// The type of the last operator that changes the values of that output, such as "Softmax".
  std::string last_operator(std::size_t output) const;

  /// A model without inputs is given one that it does not read. This is then the item to run it on.
  std::optional<std::vector<tensor_value>> only_item() const;

  /// Runs one item through the model, piece by piece, to learn every tensor's type and size.
  /// Without an item it makes some up, from small to large. It must succeed before what follows.
  /// Throws `unfit_item`, or `input_error` if ONNX Runtime refuses the model itself.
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
