#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace covey {

/// A run of entries in a flat buffer.
struct extent {
  std::size_t offset = 0;
  std::size_t size = 0;

  std::size_t end() const { return offset + size; }

  template <class T>
  std::span<T> of(std::span<T> buffer) const {
    return buffer.subspan(offset, size);
  }
};

enum class layer_kind : std::uint8_t { convolution, dense, recurrent, normalisation };

/// An operator with parameters, together with the operators without any that follow it. This is
/// the unit that hooks, profiles and schedules speak of.
struct layer {
  std::string name;
  layer_kind kind = layer_kind::dense;
  std::vector<extent> tensors;  ///< Adjacent, and together they make up `parameters`.
  extent parameters;
};

/// Where a model's parameters lie in its flat buffer: layer after layer, first to run first.
struct model_layout {
  std::vector<layer> layers;

  std::size_t size() const { return layers.empty() ? 0 : layers.back().parameters.end(); }
};

}  // namespace covey
