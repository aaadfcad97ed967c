#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include <cstddef>
#include <functional>
#include <numeric>

namespace covey::engine {

using tag = dnnl::memory::format_tag;
using dims = dnnl::memory::dims;
using data_type = dnnl::memory::data_type;
/// The extents and the type of an array, and where in memory each of its entries lies.
using memory_layout = dnnl::memory::desc;

inline std::size_t volume(const dims& extents) {
  return std::reduce(extents.begin(), extents.end(), std::size_t{1}, std::multiplies{});
}

inline memory_layout float_layout(const dims& extents, tag order) {
  return {extents, data_type::f32, order};
}

/// Row-major.
inline memory_layout plain_layout(const dims& extents, data_type type = data_type::f32) {
  dims strides(extents.size(), 1);
  for (auto axis = extents.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * extents[axis];
  return {extents, type, strides};
}

/// Images in blocks of 8 or 16 channels: each pixel of a block holds all its channels.
inline memory_layout blocked_layout(const dims& extents, std::size_t block) {
  return float_layout(extents, block == 16 ? tag::nChw16c : tag::nChw8c);
}

/// The `block` for which `layout` is a `blocked_layout`, or 0 if there is none.
inline std::size_t channel_block(const memory_layout& layout) {
  const auto extents = layout.dims();
  for (const std::size_t block : {8, 16})
    if (extents.size() == 4 && layout == blocked_layout(extents, block)) return block;
  return 0;
}

/// Whether the layout fills an axis up to whole blocks. oneDNN needs zeros in padded channels.
inline bool is_padded(const memory_layout& layout) {
  return layout.get_size() != volume(layout.dims()) * sizeof(float);
}

}  // namespace covey::engine
