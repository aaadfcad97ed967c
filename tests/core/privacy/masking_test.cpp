#include <boost/test/unit_test.hpp>
#include <deque>

#include "core/error.hpp"
#include "core/privacy/masking_client.hpp"

namespace covey {
namespace {

struct masking_group {
  explicit masking_group(std::uint32_t members = 4, const masking_client::key_check& check = {}) {
    for (std::uint32_t rank = 0; rank < members; ++rank) {
      plan.keys.push_back({clients.emplace_back(rank, 3, check).public_key()});
      plan.ranks.push_back(rank);
      plan.samples.push_back(1);
    }
  }

  void begin(std::uint64_t round, std::uint32_t epoch) {
    for (auto& client : clients) client.begin_round(round, epoch, plan, 1);
  }

  byte_string sealed_for_first() const {
    byte_string all;
    for (const auto& client : clients) {
      const auto sealed = client.sealed_shares();
      all.insert(all.end(), sealed.begin(), sealed.begin() + sealed_share_bytes);
    }
    return all;
  }

  std::uint64_t sum_of_states() const {
    std::uint64_t sum = 0;
    for (const auto& client : clients) {
      std::vector<std::uint64_t> words{5};
      client.mask({mask_use::state, 1}, std::span(words));
      BOOST_TEST(words[0] != 5U);
      sum += words[0];
    }
    return sum;
  }

  std::deque<masking_client> clients;
  masking_plan plan;
};

}  // namespace

BOOST_AUTO_TEST_CASE(a_seed_takes_the_threshold_of_shares) {
  const auto seed = random_seed();
  const auto shares = share_seed(seed, 7, 3);
  const auto from = [&](std::initializer_list<std::size_t> holders) {
    std::map<std::size_t, std::vector<secret>> held;
    for (const auto holder : holders) held[holder] = {shares[holder]};
    return recover_seeds(held).front();
  };
  BOOST_TEST((from({0, 1, 2}) == seed && from({6, 3, 1}) == seed && from({0, 2, 4, 5}) == seed));
  BOOST_TEST((from({0, 1}) != seed && from({4}) != seed));
}

BOOST_AUTO_TEST_CASE(masks_cancel_among_few_and_many) {
  for (const std::uint32_t members : {3, 4, 13, 14, 50}) {
    masking_group group(members);
    group.begin(0, 0);
    BOOST_TEST(group.sum_of_states() == 5 * members);
  }
}

BOOST_FIXTURE_TEST_CASE(a_member_that_is_told_other_weights_spoils_the_sum, masking_group) {
  begin(0, 0);
  begin(0, 1);
  plan.samples[1] = 1000;
  clients[0].begin_round(0, 2, plan, 1);
  BOOST_CHECK_THROW(clients[1].begin_round(0, 2, plan, 1), protocol_error);
  plan.samples[1] = 1;
  for (std::size_t at = 1; at < clients.size(); ++at) clients[at].begin_round(0, 2, plan, 1);
  BOOST_TEST(sum_of_states() != 20U);
}

BOOST_FIXTURE_TEST_CASE(a_member_that_is_told_other_noise_spoils_the_sum, masking_group) {
  for (auto& client : clients)
    client.begin_round(0, 0, plan, 1, {&client == &clients[0] ? 1.0 : 0.0});
  BOOST_TEST(sum_of_states() != 20U);
}

BOOST_FIXTURE_TEST_CASE(a_worker_helps_to_unmask_one_sum_of_a_round, masking_group) {
  begin(0, 0);
  const auto first_attempt = sealed_for_first();
  BOOST_CHECK_THROW(clients[0].begin_round(0, 0, plan, 1), protocol_error);
  begin(0, 1);
  BOOST_CHECK_THROW(clients[0].open_shares(0, 0, first_attempt), protocol_error);
  BOOST_CHECK_THROW(clients[0].open_shares(0, 1, first_attempt), protocol_error);
  BOOST_TEST(clients[0].open_shares(0, 1, sealed_for_first()).size() == 4 * share_bytes);
  BOOST_CHECK_THROW(clients[0].begin_round(0, 2, plan, 1), protocol_error);
  begin(1, 2);
}

BOOST_AUTO_TEST_CASE(a_sum_of_too_few_workers_or_with_a_site_twice_is_refused) {
  BOOST_CHECK_THROW(masking_group(2).begin(0, 0), protocol_error);
  int checked = 0;
  masking_group three_sites(4, [&](const masking_key&) { return std::to_string(checked++ % 3); });
  BOOST_CHECK_THROW(three_sites.begin(0, 0), protocol_error);
}

}  // namespace covey
