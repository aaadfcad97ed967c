#pragma once

#include <map>

#include "core/privacy/secret_random.hpp"

// Shamir's scheme, over the scalars of Ed25519.

namespace covey {

/// A scalar, as a seed or a share of one, or else a key.
using secret = std::array<std::uint8_t, 32>;

secret random_seed();

/// A share for each holder. Any `threshold` of them give the seed, and fewer tell nothing.
std::vector<secret> share_seed(const secret& seed, std::size_t holders, std::size_t threshold);

/// `held` has, by holder, its shares of the same list of seeds. Returns those seeds.
std::vector<secret> recover_seeds(const std::map<std::size_t, std::vector<secret>>& held);

}  // namespace covey
