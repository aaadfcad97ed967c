#pragma once

#include <cstddef>
#include <vector>

#include "core/maths/random.hpp"

namespace covey {

/// `count` shares that add up to one, from the symmetric Dirichlet distribution. `alpha` is
/// positive and finite.
std::vector<double> draw_dirichlet(random_stream& random, double alpha, std::size_t count);

}  // namespace covey
