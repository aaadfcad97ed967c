#include <boost/test/unit_test.hpp>
#include <set>

#include <cstring>
#include "core/privacy/masks.hpp"
#include "tests/core/privacy/fixed_updates.hpp"

namespace covey {
namespace {

/// Five workers round by a level at most, and the first round's levels span ±1.6.
constexpr float quantisation = 5 * 1.6 / 32767;

struct masked_updates : fixed_updates {
  masked_updates() {
    privacy = {.secure = true, .min_workers = 3};
    for (std::size_t rank = 0; rank < workers.size(); ++rank)
      workers[rank].options.samples = 10 * (rank + 1);
  }

  template <class Content>
  void lose_from(std::size_t first, std::uint64_t round = 0) {
    is_lost = [=](auto rank, auto& content) {
      const auto* held = std::get_if<Content>(&content);
      return rank >= first && held != nullptr && held->round.number == round;
    };
  }

  /// The seeds of that attempt, as the coordinator can work them out, or none.
  std::vector<secret> seeds_of(round_id round) const {
    std::map<std::size_t, std::vector<secret>> held;
    for (std::size_t rank = 0; rank < workers.size(); ++rank) {
      for (const auto& reply : sent_by<unmask_reply>(rank)) {
        if (reply.round != round) continue;
        held[rank].resize(reply.shares.size() / share_bytes);
        std::memcpy(held[rank].data(), reply.shares.data(), reply.shares.size());
      }
    }
    return held.empty() ? std::vector<secret>() : recover_seeds(held);
  }

  /// With all that the coordinator has received, each update is still noise, and no round has
  /// shares for two of its attempts.
  void check_nothing_shows() const {
    std::map<std::uint64_t, std::set<std::uint32_t>> unmasked;
    std::size_t seen = 0;
    for (std::size_t rank = 0; rank < workers.size(); ++rank) {
      for (const auto& reply : sent_by<unmask_reply>(rank))
        unmasked[reply.round.number].insert(reply.round.epoch);
      for (const auto& report : sent_by<round_report>(rank)) BOOST_TEST(report.loss == 0);
      for (const auto& states : sent_by<monitor_states>(rank)) BOOST_TEST(states.values.empty());
      for (const auto& update : sent_by<update_blocks>(rank)) {
        std::vector<std::uint16_t> levels(size);
        add_masked(update.blocks.at(0), widest_sum, levels);
        if (const auto seeds = seeds_of(update.round); !seeds.empty())
          apply_mask(seeds.at(rank), {mask_use::block, 0}, mask_sign::subtract, std::span(levels));
        std::vector<float> values(size);
        add_levels(levels, {}, 1, values);
        // For noise, this is over six deviations.
        BOOST_TEST(std::abs(correlation_of(values, updates[rank])) < 0.05);
        ++seen;
      }
    }
    BOOST_TEST(seen >= 4U);
    for (const auto& [round, epochs] : unmasked) BOOST_TEST(epochs.size() == 1U);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(without_masks_the_coordinator_sees_an_update, fixed_updates) {
  run();
  std::vector<float> values(size);
  add_update(sent_by<update_blocks>(1).at(0).blocks.at(0), 1, values);
  BOOST_TEST(correlation_of(values, updates[1]) > 0.999);
}

BOOST_FIXTURE_TEST_CASE(a_masked_update_is_noise_and_the_sum_is_exact, masked_updates) {
  run();
  check_nothing_shows();
  BOOST_TEST(worst_error(1, 5) < quantisation);
  BOOST_TEST((weights[4] == weights[0]));
}

BOOST_FIXTURE_TEST_CASE(a_worker_is_lost_before_its_update, masked_updates) {
  lose_from<update_blocks>(4);
  run();
  check_nothing_shows();
  BOOST_TEST(worst_error(1, 4) < quantisation);
}

BOOST_FIXTURE_TEST_CASE(a_worker_is_lost_between_its_update_and_its_shares, masked_updates) {
  lose_from<round_report>(4);
  run();
  check_nothing_shows();
  BOOST_TEST(seeds_of({0, 0}).empty());
  BOOST_TEST(worst_error(1, 4) < quantisation);
}

BOOST_FIXTURE_TEST_CASE(a_worker_that_is_lost_while_unmasking_stays_in_the_sum, masked_updates) {
  lose_from<unmask_reply>(4);
  run();
  check_nothing_shows();
  BOOST_TEST(worst_error(1, 5) < quantisation);
}

BOOST_FIXTURE_TEST_CASE(with_too_many_lost_while_unmasking_the_round_is_not_repeated,
                        masked_updates) {
  lose_from<unmask_reply>(3);
  settings.stop.steps = 2;
  BOOST_TEST(run().syncs == 2U);
  check_nothing_shows();
  BOOST_TEST(worst_error(1, 3) < quantisation);
}

BOOST_FIXTURE_TEST_CASE(masked_states_end_the_same_rounds_as_plain_ones, masked_updates) {
  settings.training.strategy = strategy_kind::fda;
  settings.rounds = {.theta = 10, .lag = 0};  // The variance after k steps is about 1.3 k².
  settings.stop.steps = 12;
  BOOST_TEST(run().syncs == 4U);
  check_nothing_shows();
  privacy = {};
  BOOST_TEST(run().syncs == 4U);
}

BOOST_FIXTURE_TEST_CASE(a_round_that_is_run_again_sums_no_states, masked_updates) {
  settings.training.strategy = strategy_kind::fda;
  settings.rounds = {.theta = 10, .lag = 0};
  settings.stop.steps = 6;
  lose_from<update_blocks>(4);
  run();
  check_nothing_shows();
  std::map<std::uint32_t, std::uint64_t> first_norms;  // By epoch.
  for (std::size_t rank = 0; rank < workers.size(); ++rank) {
    for (const auto& states : sent_by<monitor_states>(rank))
      first_norms[states.round.epoch] += states.first_step == 1 ? states.masked.at(0) : 0;
  }
  BOOST_TEST(from_fixed_point(first_norms.at(0)) == 1.6, boost::test_tools::tolerance(0.05));
  BOOST_TEST(first_norms.at(1) == 0U);
  BOOST_TEST(worst_error(6, 4) < 2 * quantisation);
}

BOOST_FIXTURE_TEST_CASE(what_exceeds_the_range_is_sent_later, masked_updates) {
  updates[2][5] = 30;
  settings.stop.steps = 3;
  run();
  BOOST_TEST(worst_error(3, 5) < 0.05);
}

BOOST_FIXTURE_TEST_CASE(the_shared_code_takes_a_twentieth_and_loses_nothing, masked_updates) {
  privacy.shared_code = true;
  settings.stop.steps = 60;
  const auto traffic = run().traffic;
  const auto dense = static_cast<std::size_t>(layer_kind::dense);
  BOOST_TEST(20 * traffic.up[dense].packed <= traffic.up[dense].plain);
  BOOST_TEST(worst_error(60, 5) < 0.05);  // The weights are about 0.3, and up to 1.
}

BOOST_FIXTURE_TEST_CASE(workers_that_finish_by_themselves_hand_in_the_rest, masked_updates) {
  privacy.shared_code = true;
  settings.stop.steps.reset();
  own_steps = 2;
  for (auto& worker : workers) worker.options.keeps_void_steps = true;
  run();
  BOOST_TEST(worst_error(2, 5) < 0.012);  // Without the rest, up to 0.04.
}

}  // namespace covey
