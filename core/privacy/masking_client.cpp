#include "core/privacy/masking_client.hpp"

#include <sodium.h>
#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "core/error.hpp"

namespace covey {
namespace {

static_assert(sealed_share_bytes == share_bytes + crypto_secretbox_MACBYTES);

using sealing_nonce = std::array<std::uint8_t, crypto_secretbox_NONCEBYTES>;

/// Two members seal with one key, once each.
sealing_nonce nonce_of(std::size_t sender) {
  sealing_nonce nonce{};
  std::memcpy(nonce.data(), &sender, sizeof sender);
  return nonce;
}

template <class Value>
void append_bytes(byte_string& text, const std::vector<Value>& values) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
  text.insert(text.end(), first, first + values.size() * sizeof(Value));
}

}  // namespace

masking_client::masking_client(std::uint32_t rank, std::uint32_t min_workers, key_check check)
    : rank_(rank), min_workers_(std::max(min_workers, 2U)), check_(std::move(check)) {
  start_sodium();
  crypto_box_keypair(public_key_.data(), secret_key_.data());
}

void masking_client::learn_keys(const masking_plan& plan) {
  for (std::size_t at = 0; at < plan.keys.size(); ++at) {
    const auto& key = plan.keys[at];
    const auto rank = plan.ranks.at(at);
    if (peers_.contains(rank) && peers_.at(rank).key == key) continue;
    peer fresh{key, check_ ? check_(key) : ""};
    if (key.key.size() != crypto_box_PUBLICKEYBYTES ||
        crypto_box_beforenm(fresh.shared.data(), key.key.data(), secret_key_.data()) != 0)
      throw protocol_error("the key of rank {} is not valid", rank);
    peers_[rank] = std::move(fresh);
  }
  const auto is_known = [&](auto rank) { return peers_.contains(rank); };
  if (!std::ranges::all_of(plan.ranks, is_known) || peers_.at(rank_).key.key != public_key())
    throw protocol_error("a plan lacks a member's key");
}

void masking_client::require_enough_sites(const masking_plan& plan) const {
  if (plan.ranks.size() < min_workers_)
    throw protocol_error("it refuses a sum of {} workers, since privacy.min_workers is {}",
                         plan.ranks.size(), min_workers_);
  std::set<std::string> sites;
  for (const auto rank : plan.ranks) {
    if (const auto& site = peers_.at(rank).site; check_ && !sites.insert(site).second)
      throw protocol_error("it refuses a sum in which \"{}\" has several places", site);
  }
}

void masking_client::begin_round(std::uint64_t number, std::uint32_t epoch,
                                 const masking_plan& plan, std::uint64_t samples,
                                 const std::vector<double>& terms) {
  if (round_ >= std::pair(number, epoch) || (opened_ && round_ && round_->first == number))
    throw protocol_error("it refuses to send round {} again, which could expose a worker", number);
  const auto members = plan.ranks.size();
  position_ = std::ranges::find(plan.ranks, rank_) - plan.ranks.begin();
  if (position_ == members || plan.samples.size() != members ||
      plan.samples[position_] != samples ||
      std::ranges::adjacent_find(plan.ranks, std::greater_equal()) != plan.ranks.end())
    throw protocol_error("the members of round {} are not listed truly", number);
  learn_keys(plan);
  require_enough_sites(plan);
  round_ = {number, epoch};
  opened_ = false;
  seed_ = random_seed();

  // Members that were told different things share no masks, and their sum is noise.
  byte_string told;
  append_bytes<std::uint64_t>(told, {number, epoch, members, plan.code.bits, plan.code.stride,
                                     plan.code.phase, plan.repeated});
  append_bytes(told, plan.ranks);
  append_bytes(told, plan.samples);
  for (const auto rank : plan.ranks) append_bytes(told, peers_.at(rank).key.key);
  append_bytes(told, plan.ranges);
  append_bytes(told, terms);
  secret digest;
  crypto_generichash(digest.data(), digest.size(), told.data(), told.size(), nullptr, 0);

  pair_masks_.clear();
  sealing_keys_.clear();
  // Masks are shared this far each way round the ring of members. To single a worker out takes all
  // those as accomplices.
  const std::size_t reach = std::bit_width(members) + 1;
  for (std::size_t at = 0; at < members; ++at) {
    const auto& shared = peers_.at(plan.ranks[at]).shared;
    std::array<std::uint8_t, 2 * sizeof(secret)> derived{};
    crypto_generichash(derived.data(), derived.size(), digest.data(), digest.size(), shared.data(),
                       shared.size());
    const auto [for_masks, for_sealing] = std::bit_cast<std::array<secret, 2>>(derived);
    sealing_keys_.push_back(for_sealing);
    const auto ahead = (at + members - position_) % members;
    if (ahead > 0 && std::min(ahead, members - ahead) <= reach)
      pair_masks_.emplace_back(for_masks, at > position_ ? mask_sign::add : mask_sign::subtract);
  }
}

byte_string masking_client::sealed_shares() const {
  const auto members = sealing_keys_.size();
  const auto shares = share_seed(seed_, members, unmasking_threshold(members));
  byte_string sealed(members * sealed_share_bytes);
  for (std::size_t at = 0; at < members; ++at) {
    crypto_secretbox_easy(&sealed[at * sealed_share_bytes], shares[at].data(), share_bytes,
                          nonce_of(position_).data(), sealing_keys_[at].data());
  }
  return sealed;
}

byte_string masking_client::open_shares(std::uint64_t number, std::uint32_t epoch,
                                        const byte_string& sealed) {
  const auto members = sealing_keys_.size();
  if (round_ != std::pair(number, epoch) || sealed.size() != members * sealed_share_bytes)
    throw protocol_error("it refuses to unmask anything but all of its latest round");
  byte_string shares(members * share_bytes);
  for (std::size_t at = 0; at < members; ++at) {
    if (crypto_secretbox_open_easy(&shares[at * share_bytes], &sealed[at * sealed_share_bytes],
                                   sealed_share_bytes, nonce_of(at).data(),
                                   sealing_keys_[at].data()) != 0)
      throw protocol_error("the share from member {} of round {} is forged", at, number);
  }
  opened_ = true;
  return shares;
}

}  // namespace covey
