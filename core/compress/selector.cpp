#include "core/compress/selector.hpp"

#include <cmath>

#include "core/maths/kernels.hpp"

namespace covey {
namespace {

/// A prime, so that a sample is not confined to a few columns of a matrix or taps of a filter.
constexpr std::size_t sample_stride = 37;

/// Returns `size` entries of the buffer. It never shrinks, since block sizes vary and growing again
/// would clear memory.
template <class T>
std::span<T> at_least(std::vector<T>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return {buffer.data(), size};
}

}  // namespace

std::span<const float> selector::add_with_peaks(std::span<const float> a, std::span<const float> b,
                                                std::span<float> sum, std::size_t bin) {
  const auto peaks = at_least(peaks_, (sum.size() + bin - 1) / bin);
  kernels().add_with_peaks(a.data(), b.data(), sum.data(), sum.size(), bin, peaks.data());
  return peaks;
}

position_list selector::reaching(std::span<const float> x, std::span<const float> boost,
                                 std::size_t bin, std::span<const float> thresholds) {
  auto* out = position_buffer(x.size());
  const auto* added = boost.empty() ? nullptr : boost.data();
  return {out, kernels().select_reaching(x.data(), added, x.size(), bin, thresholds.data(), out)};
}

position_list selector::first_reaching(std::span<const float> x, std::size_t bin,
                                       std::span<const float> thresholds) {
  std::size_t kept = 0;
  std::size_t bin_end = 0;
  for (const auto i : reaching(x, {}, bin, thresholds)) {
    if (i < bin_end) continue;
    positions_[kept++] = i;
    while (bin_end <= i) bin_end += bin;
  }
  return {positions_.data(), kept};
}

// Only the entries above a threshold estimated from a sample are ranked. A bad estimate costs time,
// but never changes the result.
position_list selector::largest(std::span<const float> x, std::size_t count) {
  const auto above = [&](float threshold) { return reaching(x, {}, x.size(), {&threshold, 1}); };
  const float guess = estimate_threshold(x, count);
  auto candidates = above(guess);
  if (candidates.size() < count && guess > 0) candidates = above(0);
  if (candidates.size() <= count) return candidates;

  const auto values = at_least(values_, candidates.size());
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
  auto* out = position_buffer(a.size());
  return {out, kernels().select_changed(a.data(), b.data(), a.size(), out)};
}

std::uint32_t* selector::position_buffer(std::size_t entries) {
  return at_least(positions_, entries + selection_slack).data();
}

/// A magnitude that at least `count` entries nearly always reach. Its rank in the sample is three
/// standard deviations beyond the expected rank of the count-th entry.
float selector::estimate_threshold(std::span<const float> x, std::size_t count) {
  const auto sample = at_least(values_, x.size() / sample_stride);
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = x[i * sample_stride];
  const double expected = static_cast<double>(count) / sample_stride;
  const auto rank = static_cast<std::size_t>(expected + 3 * std::sqrt(expected)) + 2;
  return kernels().ranked_magnitude(sample.data(), sample.size(), rank);
}

}  // namespace covey
