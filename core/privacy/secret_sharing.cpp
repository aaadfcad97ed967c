#include "core/privacy/secret_sharing.hpp"

#include <sodium.h>
#include <cstring>

namespace covey {
namespace {

template <auto Operation>
secret combined(const secret& a, const secret& b) {
  secret result;
  Operation(result.data(), a.data(), b.data());
  return result;
}

constexpr auto scalar_sum = combined<crypto_core_ed25519_scalar_add>;
constexpr auto scalar_difference = combined<crypto_core_ed25519_scalar_sub>;
constexpr auto scalar_product = combined<crypto_core_ed25519_scalar_mul>;

secret scalar_of(std::uint64_t number) {
  secret scalar{};
  std::memcpy(scalar.data(), &number, sizeof number);
  return scalar;
}

/// The seed is the polynomial's value at zero.
secret point_of(std::size_t holder) { return scalar_of(holder + 1); }

}  // namespace

secret random_seed() {
  std::array<std::uint8_t, crypto_core_ed25519_NONREDUCEDSCALARBYTES> wide{};
  fill_secretly(std::as_writable_bytes(std::span(wide)));
  secret seed;
  crypto_core_ed25519_scalar_reduce(seed.data(), wide.data());
  return seed;
}

std::vector<secret> share_seed(const secret& seed, std::size_t holders, std::size_t threshold) {
  std::vector<secret> shares(holders);
  for (auto power = threshold; power-- > 0;) {
    const auto coefficient = power == 0 ? seed : random_seed();
    for (std::size_t holder = 0; holder < holders; ++holder)
      shares[holder] = scalar_sum(scalar_product(shares[holder], point_of(holder)), coefficient);
  }
  return shares;
}

std::vector<secret> recover_seeds(const std::map<std::size_t, std::vector<secret>>& held) {
  start_sodium();
  std::vector<secret> seeds(held.begin()->second.size());
  for (const auto& [holder, shares] : held) {
    auto above = scalar_of(1);
    auto below = above;
    for (const auto& other : held) {
      if (other.first == holder) continue;
      above = scalar_product(above, point_of(other.first));
      below = scalar_product(below, scalar_difference(point_of(other.first), point_of(holder)));
    }
    secret inverse;
    crypto_core_ed25519_scalar_invert(inverse.data(), below.data());
    const auto weight = scalar_product(above, inverse);
    for (std::size_t at = 0; at < seeds.size(); ++at)
      seeds[at] = scalar_sum(seeds[at], scalar_product(weight, shares[at]));
  }
  return seeds;
}

}  // namespace covey
