#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/maths/kernels.hpp"
#include "core/maths/random.hpp"
#include "core/monitor/method.hpp"

namespace covey {
namespace {

constexpr std::size_t rows = 5;
constexpr std::size_t buckets = 250;
constexpr std::size_t entries = 1 + rows * buckets;
static_assert(buckets <= signed_run);

sign_words draw_signs(random_stream& random) {
  sign_words signs;
  for (std::size_t i = 0; i < signs.size(); i += 2) {
    const auto bits = random.next();
    signs[i] = static_cast<std::uint32_t>(bits);
    signs[i + 1] = static_cast<std::uint32_t>(bits >> 32);
  }
  return signs;
}

/// The state is |u|^2 and an AMS sketch of u, row after row.
///
/// The drift is hashed in runs as long as a row: each run is rotated at random for each row, and
/// each entry gets a random sign. Two entries then share a bucket with probability 1 / buckets, or
/// never if they are of one run, so a row's estimate has no more variance than under independent
/// hashes, while the work is plain vector additions. The hashes are drawn again for each measure.
class sketch_monitor final : public monitor {
public:
  sketch_monitor(std::size_t size, std::uint64_t seed) : size_(size), seed_(seed) {}

  void measure(std::span<const float> model, std::span<const float> global,
               std::span<float> state) override {
    require_size("model", model.size(), size_);
    require_size("global model", global.size(), size_);
    require_size("state", state.size(), entries);

    const auto& loops = kernels();
    random_stream random(seed_, purpose::sketch);
    // A rotated run is added past the end of its row, which is wrapped around once, at the end.
    std::array<std::array<float, buckets + signed_run>, rows> unwrapped{};
    alignas(32) std::array<float, signed_run> run{};
    double norm = 0;
    for (std::size_t start = 0; start < size_; start += buckets) {
      const auto length = std::min(buckets, size_ - start);
      if (length < buckets) run.fill(0);
      loops.subtract(&model[start], &global[start], run.data(), length);
      norm += loops.norm_squared(run.data(), run.size());
      for (auto& row : unwrapped) {
        const auto rotation = random.below(buckets);
        loops.add_signed(&row[rotation], run.data(), draw_signs(random));
      }
    }

    state[0] = norm_entry(norm);
    auto out = state.begin() + 1;
    for (const auto& row : unwrapped) {
      for (std::size_t i = 0; i < buckets; ++i) *out++ = row[i] + row[i + buckets];
    }
  }

  void begin_round(std::span<const float> global) override {
    require_size("global model", global.size(), size_);
  }

private:
  std::size_t size_;
  std::uint64_t seed_;
};

/// M2 / (1 + ε), where M2 is the median of the rows' squared norms and ε = 1 / √buckets.
double discounted_median(std::span<const double> mean_state) {
  std::array<double, rows> norms{};
  for (std::size_t i = 0; i < rows; ++i) {
    const auto row = mean_state.subspan(1 + i * buckets, buckets);
    norms[i] = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    if (!std::isfinite(norms[i])) return norms[i];
  }
  std::sort(norms.begin(), norms.end());
  return norms[rows / 2] / (1 + 1 / std::sqrt(double{buckets}));
}

std::unique_ptr<monitor> make(std::span<const float> initial_global, std::uint64_t seed) {
  return std::make_unique<sketch_monitor>(initial_global.size(), seed);
}

}  // namespace

constinit const monitor_method sketch_method{entries, discounted_median, make};

}  // namespace covey
