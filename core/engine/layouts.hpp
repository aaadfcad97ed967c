#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include <cstddef>

namespace covey::engine {

using tag = dnnl::memory::format_tag;
using dims = dnnl::memory::dims;
/// The extents of an array of floats, and where in memory each of them lies.
using memory_layout = dnnl::memory::desc;

std::size_t volume(const dims& extents);

memory_layout float_layout(const dims& extents, tag order);

/// Row-major.
memory_layout plain_layout(const dims& extents);

/// Images in blocks of 8 or 16 channels: each pixel of a block holds all its channels.
memory_layout blocked_layout(const dims& extents, std::size_t block);

/// The `block` for which `layout` is a `blocked_layout`, or 0 if there is none.
std::size_t channel_block(const memory_layout& layout);

/// Whether the layout fills an axis up to whole blocks. oneDNN needs zeros in padded channels.
bool is_padded(const memory_layout& layout);

}  // namespace covey::engine
