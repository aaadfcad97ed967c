#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/data/source.hpp"

namespace covey {

enum class split_kind : std::uint8_t {
  iid,        ///< One permutation, the same for any number of workers, assigned round-robin.
  sorted,     ///< A `share` of the samples is sorted by label and cut into runs; the rest is iid.
  label,      ///< Every sample of `label` goes to the first few workers; parts are equal in size.
  dirichlet,  ///< Each label is divided in proportions drawn from Dirichlet(`alpha`).
};

struct split_settings {
  split_kind kind = split_kind::iid;
  double share = 0.6;
  std::int32_t label = 0;
  double alpha = 0.5;
  std::uint64_t seed = 0;
};

/// Gives every sample to exactly one worker, the same on every machine. Each part is shuffled and
/// none is empty. Throws input_error for fewer samples than workers, a label that does not occur,
/// or a setting out of range.
std::vector<data_part> split(const data_part& whole, const split_settings& settings,
                             std::size_t workers);

}  // namespace covey
