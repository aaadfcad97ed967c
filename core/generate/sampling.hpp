#pragma once

#include <cstdint>
#include <span>

namespace covey {

using token_id = std::int32_t;

/// How one token is chosen.
struct sampling {
  double temperature = 0;  ///< Zero takes the likeliest.
  double top_p = 1;        ///< Only the likeliest tokens count, until they add up to this.
  double draw = 0;         ///< Uniform in [0, 1).
};

/// Throws `input_error` if a logit is NaN, or the largest is not finite.
token_id sample_token(std::span<const float> logits, const sampling& how);

}  // namespace covey
