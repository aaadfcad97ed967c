#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <xsimd/xsimd.hpp>

#include "core/maths/kernels.hpp"

// Bins are short and seldom a multiple of the vector width. Padding the tail of each would cost
// more than the bin, so its last vector overlaps the one before.

namespace covey::loops {

using floats = xsimd::batch<float>;
using words = xsimd::batch<std::uint32_t>;
inline constexpr std::size_t width = floats::size;

/// Bit i is set where lane i is true.
template <class T>
std::uint64_t lane_mask(xsimd::batch_bool<T> flags) {
#if defined(__AVX2__)
  return _mm256_movemask_ps(reinterpret_cast<__m256>(flags.data));
#elif defined(__SSE2__)
  return _mm_movemask_ps(reinterpret_cast<__m128>(flags.data));
#else
  std::array<T, width> lanes;
  xsimd::select(flags, xsimd::batch<T>(1), xsimd::batch<T>(0)).store_unaligned(lanes.data());
  unsigned mask = 0;
  for (std::size_t i = 0; i < width; ++i) mask |= unsigned{lanes[i] != 0} << i;
  return mask;
#endif
}

inline bool bits_differ(float a, float b) {
  return std::bit_cast<std::uint32_t>(a) != std::bit_cast<std::uint32_t>(b);
}

inline float largest_lane(floats values) {
  std::array<float, width> lanes;
  values.store_unaligned(lanes.data());
  for (auto half = width / 2; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) lanes[i] = std::max(lanes[i], lanes[i + half]);
  }
  return lanes[0];
}

/// Appends `first` plus the place of each set bit. How many there are is unpredictable, so they
/// are written several at a time, and the surplus is overwritten later.
inline std::uint32_t* append_set_bits(std::uint64_t mask, std::size_t first, std::uint32_t* out) {
  constexpr std::uint64_t sentinel = std::uint64_t{1} << 63;
  auto* const end = out + std::popcount(mask);
  do {
    for (std::size_t i = 0; i < selection_slack; ++i) {
      *out++ = static_cast<std::uint32_t>(first + std::countr_zero(mask | sentinel));
      mask &= mask - 1;
    }
  } while (mask != 0);
  return end;
}

/// Appends the positions in [begin, end) that pass a test, given for the vector at a position (as
/// a mask) and for one entry. Returns the new end of `out`.
template <class VectorTest, class EntryTest>
std::uint32_t* collect(std::size_t begin, std::size_t end, VectorTest mask_at, EntryTest passes,
                       std::uint32_t* out) {
  if (end - begin < width) {
    for (auto i = begin; i < end; ++i) {
      if (passes(i)) *out++ = static_cast<std::uint32_t>(i);
    }
    return out;
  }
  constexpr std::size_t run = 64;
  for (; begin + run < end; begin += run) {
    std::uint64_t mask = 0;
    for (std::size_t i = 0; i < run; i += width) mask |= mask_at(begin + i) << i;
    out = append_set_bits(mask, begin, out);
  }
  std::uint64_t mask = 0;
  std::size_t i = 0;
  for (; begin + i + width < end; i += width) mask |= mask_at(begin + i) << i;
  mask |= mask_at(end - width) >> (begin + i + width - end) << i;
  return append_set_bits(mask, begin, out);
}

inline float add_with_peak(const float* a, const float* b, float* sum, std::size_t size) {
  if (size < width) {
    float peak = 0;
    for (std::size_t i = 0; i < size; ++i) {
      sum[i] = a[i] + b[i];
      peak = std::max(peak, std::abs(sum[i]));
    }
    return peak;
  }
  const auto add_at = [&](std::size_t i) {
    const auto total = floats::load_unaligned(a + i) + floats::load_unaligned(b + i);
    total.store_unaligned(sum + i);
    return xsimd::abs(total);
  };
  floats peak(0.0F);
  for (std::size_t i = 0; i + width < size; i += width) peak = xsimd::max(peak, add_at(i));
  return largest_lane(xsimd::max(peak, add_at(size - width)));
}

template <bool Boosted>
std::size_t select_in_bins(const float* x, const float* boost, std::size_t size, std::size_t bin,
                           const float* thresholds, std::uint32_t* positions) {
  auto* out = positions;
  for (std::size_t begin = 0; begin < size; begin += bin) {
    const float threshold = *thresholds++;
    const auto mask_at = [&](std::size_t i) {
      const auto value = floats::load_unaligned(x + i);
      const auto boosted = Boosted ? value + floats::load_unaligned(boost + i) : value;
      return lane_mask((xsimd::abs(boosted) >= floats(threshold)) & (value != floats(0.0F)));
    };
    const auto passes = [&](std::size_t i) {
      return std::abs(Boosted ? x[i] + boost[i] : x[i]) >= threshold && x[i] != 0;
    };
    out = collect(begin, std::min(begin + bin, size), mask_at, passes, out);
  }
  return out - positions;
}

[[gnu::flatten]] inline void add_with_peaks(const float* a, const float* b, float* sum,
                                            std::size_t size, std::size_t bin, float* peaks) {
  for (std::size_t i = 0; i < size; i += bin) {
    *peaks++ = add_with_peak(a + i, b + i, sum + i, std::min(bin, size - i));
  }
}

[[gnu::flatten]] inline std::size_t select_reaching(const float* x, const float* boost,
                                                    std::size_t size, std::size_t bin,
                                                    const float* thresholds,
                                                    std::uint32_t* positions) {
  return boost != nullptr ? select_in_bins<true>(x, boost, size, bin, thresholds, positions)
                          : select_in_bins<false>(x, boost, size, bin, thresholds, positions);
}

[[gnu::flatten]] inline std::size_t select_changed(const float* a, const float* b, std::size_t size,
                                                   std::uint32_t* positions) {
  const auto mask_at = [&](std::size_t i) {
    const auto change = floats::load_unaligned(a + i) ^ floats::load_unaligned(b + i);
    return lane_mask(xsimd::bitwise_cast<words>(change) != words(0));
  };
  const auto passes = [&](std::size_t i) { return bits_differ(a[i], b[i]); };
  return collect(0, size, mask_at, passes, positions) - positions;
}

inline std::size_t count_changed(const float* a, const float* b, std::size_t size) {
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < size; ++i) count += bits_differ(a[i], b[i]);
  return count;
}

// Magnitudes are ordered as their bits are, so the answer is found bit by bit, by counting.
inline float ranked_magnitude(const float* x, std::size_t size, std::size_t rank) {
  constexpr std::int32_t magnitude_bits = 0x7fff'ffff;
  std::int32_t found = 0;
  for (std::int32_t bit = 1 << 30; bit != 0; bit >>= 1) {
    const std::int32_t below = (found | bit) - 1;
    std::uint32_t reaching = 0;
    for (std::size_t i = 0; i < size; ++i) {
      reaching += (std::bit_cast<std::int32_t>(x[i]) & magnitude_bits) > below;
    }
    if (reaching >= rank) found |= bit;
  }
  return std::bit_cast<float>(found);
}

}  // namespace covey::loops
