#include <boost/test/unit_test.hpp>

#include "core/sync/timing/step_timer.hpp"
#include "core/sync/timing/transfer_planner.hpp"

namespace covey {
namespace {

/// At one byte a second, a problem whose best passes take 12 each, by hand: 2 + 1 layers forward,
/// and 1 + 2 backward.
worker_figures three_layers(double bytes_per_second = 1) {
  const layer_profile slow{
      .forward = seconds(4), .backward = seconds(4), .pull_bytes = 1, .push_bytes = 1};
  const layer_profile large{
      .forward = seconds(1), .backward = seconds(1), .pull_bytes = 6, .push_bytes = 6};
  return {.steps = {.layers = {slow, slow, large},
                    .exchanges_every_step = true,
                    .waits_every_step = true},
          .pull_bytes_per_second = bytes_per_second,
          .push_bytes_per_second = bytes_per_second,
          .overhead = seconds(1),
          .answer = seconds(0.5)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(planning)

BOOST_AUTO_TEST_CASE(a_step_is_predicted_as_both_passes_and_the_answer_between_them) {
  auto figures = three_layers();
  BOOST_TEST(predict_step(figures, {{3}, {3}}).count() == 2 * (1 + 8 + 9) + 0.5);
  figures.steps.exchanges_every_step = figures.steps.waits_every_step = false;
  BOOST_TEST(predict_step(figures, {{3}, {3}}).count() == 18.0);
}

BOOST_AUTO_TEST_CASE(a_plan_stands_until_the_figures_drift) {
  transfer_planner plans(schedule_kind::dynacomm, 3);
  BOOST_TEST(!plans.consider(three_layers(0)));
  const auto first = plans.consider(three_layers()).value_or(schedule_change{});
  BOOST_TEST((first.plan == transfer_plan{{2, 1}, {1, 2}}));
  BOOST_TEST(first.predicted_step.count() == 24.5);
  BOOST_TEST(!plans.consider(three_layers(1.01)));
  const auto fast = plans.consider(three_layers(1e9)).value_or(schedule_change{});
  BOOST_TEST(fast.predicted_step.count() == 2 * (1 + 9) + 0.5, boost::test_tools::tolerance(1e-6));
}

BOOST_AUTO_TEST_CASE(slack_in_a_plan_is_spent_on_a_margin_for_a_slower_link) {
  const layer_profile layer{
      .forward = seconds(4), .backward = seconds(4), .pull_bytes = 1, .push_bytes = 1};
  worker_figures figures{.steps = {.layers = std::vector(30, layer), .exchanges_every_step = true},
                         .pull_bytes_per_second = 1,
                         .push_bytes_per_second = 1,
                         .overhead = seconds(0.01)};
  const auto plan = transfer_planner(schedule_kind::dynacomm, 30)
                        .consider(figures)
                        .value_or(schedule_change{})
                        .plan;
  // At best, only the first layer's transfers show.
  BOOST_TEST(predict_step(figures, plan).count() == 240 + 2 * 1.01,
             boost::test_tools::tolerance(1e-9));
  figures.pull_bytes_per_second = figures.push_bytes_per_second = 0.5;
  BOOST_TEST(predict_step(figures, plan).count() == 240 + 2 * 2.01,
             boost::test_tools::tolerance(1e-9));
}

BOOST_AUTO_TEST_CASE(the_bandwidth_follows_a_drop_within_two_profiles) {
  figures_builder builder;
  link_sample link;
  const auto after_traffic_at = [&](double bytes_per_second) {
    link.pulled = {link.pulled.bytes + 1000, link.pulled.time + seconds(1000 / bytes_per_second)};
    return builder.update({}, {link}).pull_bytes_per_second;
  };
  for (int profile = 0; profile < 100; ++profile) after_traffic_at(400);
  BOOST_TEST(after_traffic_at(400) == 400.0, boost::test_tools::tolerance(1e-9));
  after_traffic_at(100);
  BOOST_TEST(after_traffic_at(100) == 100.0, boost::test_tools::tolerance(0.1));
}

BOOST_AUTO_TEST_CASE(a_slowed_part_sleeps_for_a_multiple_of_its_cpu_time) {
  const auto began = now();
  step_timer timer(1, 20);
  const auto cpu_began = thread_cpu_time();
  while (thread_cpu_time() < cpu_began + seconds(0.005)) continue;
  timer.lap(activity::forward, 0);
  // Only bounds that a busy machine cannot break.
  BOOST_TEST((now() - began).count() >= 0.099);
  BOOST_TEST((thread_cpu_time() - cpu_began).count() < 0.05);
}

BOOST_AUTO_TEST_CASE(work_done_aside_is_not_slowed) {
  step_timer timer(1, 20);
  timer.idle([] {
    for (const auto end = thread_cpu_time() + seconds(0.01); thread_cpu_time() < end;) continue;
  });
  timer.lap(activity::backward, 0);
  BOOST_TEST(timer.mean(activity::backward, 0).count() < 0.1);
}

BOOST_AUTO_TEST_CASE(the_running_median_of_a_long_stream_is_near_the_true_one) {
  running_median median;
  for (int at = 0; at < 1'000'000; ++at) median.add(seconds(at % 10 == 0 ? 1e9 : at));
  BOOST_TEST(median.value().count() == 555'555.0, boost::test_tools::tolerance(0.1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
