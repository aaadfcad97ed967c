#include "core/compress/selector.hpp"

#include <cmath>

#include "core/maths/kernels.hpp"

namespace covey {
namespace {

/// A prime, so that a sample does not keep to a few columns of a matrix or taps of a filter.
constexpr std::size_t sample_stride = 37;

/// Buffers only grow, since blocks of all sizes take turns and growing clears memory.
template <class T>
std::span<T> room(std::vector<T>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return {buffer.data(), size};
}

}  // namespace

std::span<const float> selector::add_with_peaks(std::span<const float> a, std::span<const float> b,
                                                std::span<float> sum, std::size_t bin) {
  const auto peaks = room(peaks_, (sum.size() + bin - 1) / bin);
  kernels().add_with_peaks(a.data(), b.data(), sum.data(), sum.size(), bin, peaks.data());
  return peaks;
}

position_list selector::reaching(std::span<const float> x, std::span<const float> boost,
                                 std::size_t bin, std::span<const float> bars) {
  auto* out = room_for_positions(x.size());
  const auto* added = boost.empty() ? nullptr : boost.data();
  return {out, kernels().select_reaching(x.data(), added, x.size(), bin, bars.data(), out)};
}

position_list selector::first_reaching(std::span<const float> x, std::size_t bin,
                                       std::span<const float> bars) {
  std::size_t kept = 0;
  std::size_t bin_end = 0;
  for (const auto i : reaching(x, {}, bin, bars)) {
    if (i < bin_end) continue;
    positions_[kept++] = i;
    while (bin_end <= i) bin_end += bin;
  }
  return {positions_.data(), kept};
}

// Only the entries above a bar guessed from a sample are ranked. A bad guess costs time, and never
// changes the result.
position_list selector::largest(std::span<const float> x, std::size_t count) {
  const auto above = [&](float bar) { return reaching(x, {}, x.size(), {&bar, 1}); };
  const float guess = likely_bar(x, count);
  auto candidates = above(guess);
  if (candidates.size() < count && guess > 0) candidates = above(0);
  if (candidates.size() <= count) return candidates;

  const auto values = room(values_, candidates.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::abs(x[candidates[i]]);
  const float least = kernels().ranked_magnitude(values.data(), values.size(), count);
  auto ties = count;
  for (const float value : values) ties -= value > least;

  std::size_t kept = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    positions_[kept] = candidates[i];
    kept += values[i] > least;
    if (values[i] == least && ties > 0) {
      --ties;
      ++kept;
    }
  }
  return {positions_.data(), kept};
}

position_list selector::changed(std::span<const float> a, std::span<const float> b) {
  auto* out = room_for_positions(a.size());
  return {out, kernels().select_changed(a.data(), b.data(), a.size(), out)};
}

std::uint32_t* selector::room_for_positions(std::size_t entries) {
  return room(positions_, entries + selection_slack).data();
}

/// A magnitude that at least `count` entries reach, nearly always: three standard deviations
/// further down the sample than the count-th is expected.
float selector::likely_bar(std::span<const float> x, std::size_t count) {
  const auto sample = room(values_, x.size() / sample_stride);
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = x[i * sample_stride];
  const double expected = static_cast<double>(count) / sample_stride;
  const auto rank = static_cast<std::size_t>(expected + 3 * std::sqrt(expected)) + 2;
  return kernels().ranked_magnitude(sample.data(), sample.size(), rank);
}

}  // namespace covey
