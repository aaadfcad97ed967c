#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "core/formats/tensor_value.hpp"

namespace covey {

struct safetensors_entry {
  std::string name;
  tensor_value value;
};

/// Like `size_of`, which does not know bfloat16, since no pipeline carries that.
inline std::size_t stored_size_of(element_type type) {
  return type == element_type::bfloat16 ? 2 : size_of(type);
}

/// The bytes of a safetensors file for PyTorch. Wider types come first, so that all are aligned.
/// Of two entries with one name, the first is kept.
std::string write_safetensors(std::vector<safetensors_entry> tensors);

}  // namespace covey
