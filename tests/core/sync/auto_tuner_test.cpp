#include "core/sync/coordinator/auto_tuner.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <random>

#include "core/sync/manifest.hpp"

namespace covey {
namespace {

constexpr seconds tuned_step{0.01};
/// Its model has a million weights.
auto_tuner tuner_of(round_rules rules = {}, std::uint64_t total_steps = unlimited_steps,
                    bool loopback = false) {
  rules.tunes_theta = rules.theta == 0;
  const model_manifest model{{{"w", {1000, 1000}}}};
  return {
      {.optimizer = {.total_steps = total_steps}}, rules, block_map(model.layout(), 1), loopback};
}

round_evidence on_links(double up_bytes_per_second, double down_bytes_per_second) {
  return {.step = tuned_step,
          .upload_seconds_per_byte = 1 / up_bytes_per_second,
          .download_seconds_per_byte = 1 / down_bytes_per_second};
}

/// Whether the correction comes on within 100 rounds of four workers, whose sketches are a common
/// part, noise, and `bias` times a part of their own. The last worker's rate is `pace` times the
/// others'.
bool comes_to_correct(float bias, float pace = 1) {
  std::mt19937 random(3);
  const auto draw = [&] {
    std::vector<float> values(update_sketch_size);
    std::ranges::generate(values, [&] { return std::normal_distribution<float>()(random); });
    return values;
  };
  const std::array own{draw(), draw(), draw(), draw()};
  const auto common = draw();
  auto tuner = tuner_of();
  drift_agreement drifts(update_sketch_size);
  for (int round = 0; round < 100; ++round) {
    for (std::uint32_t rank = 0; rank < own.size(); ++rank) {
      const auto steps = rank == 0 ? 4U : 16U;
      auto sketch = draw();
      for (std::size_t at = 0; at < sketch.size(); ++at) {
        sketch[at] = static_cast<float>(steps) * (rank == 3 ? pace : 1) *
                     (sketch[at] + 5 * common[at] + bias * own.at(rank)[at]);
      }
      drifts.add(rank, 0.25, steps, sketch);
    }
    tuner.observe({.drifts = drifts.close_round()});
  }
  return tuner.settings().correction;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(auto_choices)

BOOST_AUTO_TEST_CASE(each_direction_gets_the_bits_that_its_link_has_time_for) {
  auto tuner = tuner_of();
  const auto settle = [&](const round_evidence& links) {
    for (int round = 0; round < 4; ++round) tuner.observe(links);
  };
  settle(on_links(1e6, 1e10));
  BOOST_TEST(tuner.settings().bits == 1U);
  BOOST_TEST(tuner.settings().download_bits == exact_bits);
  settle(on_links(3e8, 1e6));  // Two milliseconds hold 600 kB.
  BOOST_TEST(tuner.settings().bits == 4U);
  BOOST_TEST(tuner.settings().download_bits == 1U);
}

BOOST_AUTO_TEST_CASE(one_machine_sends_everything_unless_its_link_proves_slow) {
  auto tuner = tuner_of({}, unlimited_steps, true);
  tuner.observe(on_links(1e8, 1e6));
  BOOST_TEST(tuner.settings().bits == exact_bits);
  BOOST_TEST(tuner.settings().download_bits == 1U);
}

BOOST_AUTO_TEST_CASE(a_small_tensor_gets_more_bits) {
  BOOST_TEST(bits_for_tensor(1, 65'536, 65'536) == 1U);
  BOOST_TEST(bits_for_tensor(1, 256, 65'536) == 3U);
  BOOST_TEST(bits_for_tensor(7, 1, 65'536) == 8U);
}

BOOST_AUTO_TEST_CASE(a_round_outlasts_its_result_and_theta_follows_it) {
  const round_evidence slow{
      .steps = 10, .variance = 3, .step = tuned_step, .latency = seconds(0.4)};
  auto tuner = tuner_of();
  tuner.observe(slow);
  BOOST_TEST(tuner.settings().round > 2 * 40);
  BOOST_TEST(tuner.settings().theta == 0.3 * tuner.settings().round,
             boost::test_tools::tolerance(1e-9));

  auto hurried = tuner_of({}, 400);
  hurried.observe(slow);
  BOOST_TEST(hurried.settings().round == 20);
}

BOOST_AUTO_TEST_CASE(momentum_is_for_updates_that_disagree) {
  auto alike = tuner_of();
  alike.observe({.workers = 4, .drifts = {.agreement = 1, .workers = 4}});
  BOOST_TEST(alike.settings().server_momentum == 0);
  BOOST_TEST(alike.settings().server_rate == 1);
  auto unrelated = tuner_of();
  unrelated.observe({.workers = 4, .drifts = {.agreement = 0.25, .workers = 4}});
  BOOST_TEST(unrelated.settings().server_momentum >= 0.5);
}

BOOST_AUTO_TEST_CASE(momentum_gives_way_to_an_overshoot_and_to_the_end) {
  const round_evidence usual{.workers = 4, .drifts = {.agreement = 0.25, .continuation = 0.2}};
  auto swinging = usual;
  swinging.drifts.continuation = -0.8;
  auto last = usual;
  last.steps_left = 1;
  auto tuner = tuner_of();
  const auto momentum_after = [&](const round_evidence& round) {
    for (int turn = 0; turn < 10; ++turn) tuner.observe(round);
    return tuner.settings().server_momentum;
  };
  BOOST_TEST(momentum_after(swinging) < 0.01);
  BOOST_TEST(momentum_after(usual) > 0.5);
  BOOST_TEST(momentum_after(last) < 0.05);
}

BOOST_AUTO_TEST_CASE(only_a_lasting_difference_turns_the_correction_on) {
  BOOST_TEST(!comes_to_correct(0));
  BOOST_TEST(!comes_to_correct(0, 1.8F));
  BOOST_TEST(comes_to_correct(1));
}

BOOST_AUTO_TEST_CASE(what_the_job_sets_stays_and_is_reported_as_such) {
  auto tuner = tuner_of({.theta = 7, .fixed = {5, 6, 0.5, 0.1, false}});
  auto round = on_links(1e3, 1e12);
  round.steps = round.variance = 1;
  round.workers = 100;
  round.drifts = {.agreement = 0.01, .persistence = 1, .workers = 100};
  tuner.observe(round);
  const auto& [length, theta, bits, download_bits, rate, momentum, correction] = tuner.settings();
  BOOST_TEST((theta == 7 && bits == 5 && download_bits == 6 && rate == 0.5 && momentum == 0.1 &&
              !correction));
  const auto choices = tuner.take_choices();
  BOOST_TEST(choices.size() == 6U);
  for (const auto& choice : choices) BOOST_TEST(choice.reason == "the job sets it");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
