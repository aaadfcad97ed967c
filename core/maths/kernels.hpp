#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace covey {

struct drift_sums {
  double norm_squared;
  double projection;
};

struct sgd_factors {
  float rate;
  float weight_decay;
  float momentum;
  bool nesterov;
};

struct adam_factors {
  float weight_decay;  ///< The gradient gains this times the parameter.
  float shrink;        ///< What the parameter is multiplied by before the step.
  float beta1;
  float beta1_complement;
  float beta2;
  float beta2_complement;
  float step_size;   ///< The rate over the first bias correction.
  float root_scale;  ///< One over the root of the second bias correction.
  float epsilon;
};

/// The sign of entry i is bit 31 - i / 8 of word i % 8; a set bit negates.
using sign_words = std::array<std::uint32_t, 8>;
inline constexpr std::size_t signed_run = 256;

/// A list of selected positions needs room for this many more than there are entries.
inline constexpr std::size_t selection_slack = 4;

/// The loops that are compiled once for each instruction set. Every table gives the same results,
/// bit for bit. Buffers have `size` entries and any alignment.
struct kernel_table {
  const char* name;

  void (*subtract)(const float* a, const float* b, float* out, std::size_t size);
  void (*add_scaled)(float* y, float a, const float* x, std::size_t size);
  /// out = factor x, multiplied in double precision.
  void (*scale)(const float* x, double factor, float* out, std::size_t size);

  /// y += x with the given signs, over `signed_run` entries.
  void (*add_signed)(float* y, const float* x, const sign_words& signs);

  double (*norm_squared)(const float* x, std::size_t size);
  bool (*all_finite)(const float* x, std::size_t size);

  /// |u|^2 and <direction, u> in one pass, where u = a - b.
  drift_sums (*measure_drift)(const float* a, const float* b, const float* direction,
                              std::size_t size);

  /// sum = a + b, and the largest |sum| of each `bin` entries. `sum` is neither `a` nor `b`.
  void (*add_with_peaks)(const float* a, const float* b, float* sum, std::size_t size,
                         std::size_t bin, float* peaks);
  /// Lists, in order, each i where x[i] != 0 and |x[i] + boost[i]| >= thresholds[i / bin], and
  /// returns how many. A null `boost` counts as zeros.
  std::size_t (*select_reaching)(const float* x, const float* boost, std::size_t size,
                                 std::size_t bin, const float* thresholds,
                                 std::uint32_t* positions);
  /// Lists, in order, each i where the bits of a[i] and b[i] differ, and returns how many.
  std::size_t (*select_changed)(const float* a, const float* b, std::size_t size,
                                std::uint32_t* positions);
  /// Counts the positions that `select_changed` would list. Its time does not depend on the count.
  std::size_t (*count_changed)(const float* a, const float* b, std::size_t size);
  /// The largest |x| for a `rank` of 1, the next for 2, and zero beyond `size`. Takes 31 passes.
  float (*ranked_magnitude)(const float* x, std::size_t size, std::size_t rank);

  void (*sgd)(sgd_factors factors, float* parameters, const float* gradients, std::size_t size);
  void (*momentum)(sgd_factors factors, float* parameters, const float* gradients, float* velocity,
                   std::size_t size);
  void (*adam)(adam_factors factors, float* parameters, const float* gradients, float* first,
               float* second, std::size_t size);
};

/// The tables that this CPU can run, slowest first.
std::span<const kernel_table* const> usable_kernels();

inline const kernel_table& kernels() { return *usable_kernels().back(); }

}  // namespace covey
