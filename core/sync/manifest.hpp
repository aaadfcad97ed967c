#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/element_type.hpp"
#include "core/layout.hpp"

namespace covey {

enum class tensor_role : std::uint8_t {
  trained,    ///< Travels in blocks, and is updated by the shards.
  statistic,  ///< Averaged by the coordinator, like batch normalisation's running means.
  frozen,     ///< Never travels.
  constant,   ///< Travels once, before the first round, in its own type.
};

struct manifest_tensor {
  std::string name;
  std::vector<std::uint64_t> shape;
  element_type type = element_type::float32;  ///< As the caller stores it. Floats travel.
  tensor_role role = tensor_role::trained;
  /// Consecutive trained tensors with one layer name are scheduled together. Empty: its own name.
  std::string layer;
  layer_kind kind = layer_kind::dense;
  std::vector<std::string> aliases;  ///< The other names of a tied tensor.
  std::string digest;  ///< Of a tensor that is not trained: what must be equal on all workers.

  std::size_t size() const;
};

/// All that the coordinator and the shards know of a model. The trained tensors lie end to end in
/// this order, which should be the order of the forward pass. So do the statistics.
struct model_manifest {
  std::vector<manifest_tensor> tensors;

  /// Of the trained tensors.
  model_layout layout() const;

  /// The entries of all tensors with that role.
  std::size_t size(tensor_role role) const;
};

/// Describes the first trained tensor or statistic whose name or shape differs, as "A, not B".
/// With `all`, frozen and constant tensors count too, with their digests.
std::optional<std::string> first_difference(const model_manifest& found,
                                            const model_manifest& expected, bool all = false);

}  // namespace covey
