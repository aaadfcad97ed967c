#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/formats/tensor_value.hpp"
#include "core/generate/decoder_step.hpp"
#include "core/pipeline/protocol.hpp"

namespace covey {

/// One layer's keys, or its values, for every slot.
class layer_cache {
public:
  /// Memory is taken from the system only as tokens arrive.
  layer_cache(element_type type, std::int64_t heads, std::int64_t head_size,
              const cache_settings& settings);

  /// As [rows, heads, tokens, head size]. In place, it has the whole context, and the model writes
  /// into it.
  tensor_value past(const decoder_step& step) const;

  /// For a cache that is not in place.
  void keep(const decoder_step& step, tensor_value present) {
    presents_[step.first_slot] = std::move(present);
  }

private:
  tensor_value shortened(const tensor_value& present, std::int64_t tokens) const;

  element_type type_;
  tensor_shape slot_shape_;
  std::shared_ptr<std::byte> buffer_;
  std::vector<tensor_value> presents_;
};

}  // namespace covey
