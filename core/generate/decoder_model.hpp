#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/generate/model_folder.hpp"
#include "core/inference/outline.hpp"
#include "core/onnx/stage_package.hpp"

namespace covey {

/// A language model as its planner sees it.
struct decoder_outline {
  /// The decoder layers, in a chain. Tensor n goes into layer n. FLOPs and bytes are for one token.
  model_outline chain;
  std::vector<std::uint64_t> cache_bytes;  ///< By layer, for one token.
  std::uint64_t common_bytes = 0;  ///< Weights that every stage needs, such as the rotary tables.
  double head_flops = 0;           ///< Of the last layer's.
  std::int64_t heads = 0;
  std::int64_t vocabulary = 0;
  bool appends_in_place = false;
};

/// A user's language model, whose weights stay on disk. Any thread may use it.
class decoder_model {
public:
  /// Throws `input_error`.
  explicit decoder_model(const std::filesystem::path& folder);
  ~decoder_model();

  const model_folder& folder() const;
  const decoder_outline& outline() const;

  /// It may outlive this object.
  std::shared_ptr<const stage_package> package(layer_run run) const;

  /// What `time_decoder` needs. It holds no large weights.
  std::vector<std::byte> probe() const;

private:
  struct parts;
  std::unique_ptr<const parts> parts_;
};

}  // namespace covey
