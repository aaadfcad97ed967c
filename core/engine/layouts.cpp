#include "core/engine/layouts.hpp"

#include "core/engine/loops.hpp"

namespace covey::engine {

bool has_wide_vectors() {
  constexpr auto avx2 = static_cast<unsigned>(dnnl::cpu_isa::avx2);
  static const bool found = (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & avx2) == avx2;
  return found;
}

std::size_t volume(const dims& extents) {
  std::size_t product = 1;
  for (const auto length : extents) product *= length;
  return product;
}

memory_layout float_layout(const dims& extents, tag order) {
  return {extents, dnnl::memory::data_type::f32, order};
}

memory_layout plain_layout(const dims& extents) {
  dims strides(extents.size(), 1);
  for (auto axis = extents.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * extents[axis];
  return {extents, dnnl::memory::data_type::f32, strides};
}

memory_layout blocked_layout(const dims& extents, std::size_t block) {
  return float_layout(extents, block == 16 ? tag::nChw16c : tag::nChw8c);
}

std::size_t channel_block(const memory_layout& layout) {
  const auto extents = layout.dims();
  for (const std::size_t block : {8, 16})
    if (extents.size() == 4 && layout == blocked_layout(extents, block)) return block;
  return 0;
}

bool is_padded(const memory_layout& layout) {
  return layout.get_size() != volume(layout.dims()) * sizeof(float);
}

}  // namespace covey::engine
