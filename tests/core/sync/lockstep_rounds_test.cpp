#include "core/sync/coordinator/lockstep_rounds.hpp"

#include <boost/test/unit_test.hpp>

#include <cmath>
#include <set>

#include "core/error.hpp"

namespace covey {
namespace {

lockstep_rounds rounds_of(const round_rules& rules, strategy_kind strategy = strategy_kind::fda,
                          std::vector<round_worker> workers = {{100}, {300}},
                          seconds round_trip = {}, std::uint32_t quorum = 1,
                          const round_origin& origin = {}) {
  const training_settings settings{
      .batch = 10, .optimizer = {.total_steps = 1'000'000}, .strategy = strategy};
  return {settings, rules, std::move(workers), round_trip, quorum, origin};
}

/// Linear states with no projection, so that H is the weighted mean of `norms`.
std::optional<verdict> report_norms(lockstep_rounds& rounds, std::uint32_t rank, std::uint64_t step,
                                    const std::vector<float>& norms, instant time = {}) {
  monitor_states states{rounds.plan().round, step};
  for (const auto norm : norms) states.values.insert(states.values.end(), {norm, 0});
  rounds.set_time(time);
  rounds.on_states(rank, states);
  return rounds.take_verdict();
}

round_record finish_round(lockstep_rounds& rounds, seconds pace = {}) {
  const auto round = rounds.plan().round;
  for (const auto& who : rounds.plan().members)
    rounds.on_report(who.rank, {.round = round, .pace = pace});
  BOOST_TEST_REQUIRE(!rounds.complete());
  rounds.on_folded({round});
  BOOST_TEST_REQUIRE(rounds.complete());
  return rounds.commit({});
}

/// The length at which rounds settle, where H grows by 0.01 a step and a synchronisation takes as
/// long as `cost` steps.
double settled_round_length(double cost) {
  auto rounds =
      rounds_of({.theta = 1, .tunes_theta = true, .lag = 0}, strategy_kind::fda, {{4000}});
  instant time;
  round_record round;
  for (int number = 0; number < 10; ++number) {
    for (std::uint64_t done = 1;; ++done) {
      time += seconds(1);
      const auto norm = 0.01F * static_cast<float>(done);
      if (report_norms(rounds, 0, round.end + done, {norm}, time).value_or(verdict{}).synchronise)
        break;
    }
    round = finish_round(rounds, seconds(1));
    time += seconds(cost);
  }
  return static_cast<double>(round.end - round.start);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(rounds)

BOOST_AUTO_TEST_CASE(states_are_weighted_by_samples_and_the_round_ends_a_lag_after_theta) {
  auto rounds = rounds_of({.theta = 3, .lag = 4});
  BOOST_TEST(!report_norms(rounds, 0, 1, {8, 8, 8, 8}));
  const auto clear = report_norms(rounds, 1, 1, {0, 1}).value_or(verdict{});
  BOOST_TEST((clear.step == 2 && !clear.synchronise));
  BOOST_TEST(rounds.status().variance == 0.25 * 8 + 0.75 * 1, boost::test_tools::tolerance(1e-5));

  const auto over = report_norms(rounds, 1, 3, {2, 0}).value_or(verdict{});
  BOOST_TEST((over.step == 3 && over.synchronise));
  BOOST_TEST(finish_round(rounds).end == 7U);
}

BOOST_AUTO_TEST_CASE(a_variance_that_is_not_a_number_ends_the_round) {
  auto rounds = rounds_of({.theta = 3, .lag = 0}, strategy_kind::fda, {{10}});
  BOOST_TEST(report_norms(rounds, 0, 1, {std::nanf("")}).value_or(verdict{}).synchronise);
}

BOOST_AUTO_TEST_CASE(messages_of_another_round_or_epoch_change_nothing) {
  auto rounds = rounds_of({.theta = 3, .lag = 0}, strategy_kind::fda, {{10}});
  for (const auto round : {round_id{1, 0}, round_id{0, 1}}) {
    BOOST_TEST(!rounds.on_states(0, {round, 1, {9, 0}}));
    rounds.on_report(0, {round});
    rounds.on_folded({round});
    BOOST_TEST(!rounds.complete());
  }
}

BOOST_AUTO_TEST_CASE(states_with_a_gap_or_beyond_the_lag_are_refused) {
  auto rounds = rounds_of({.theta = 3, .lag = 1});
  BOOST_CHECK_THROW(report_norms(rounds, 0, 2, {1}), protocol_error);
  BOOST_CHECK_THROW(report_norms(rounds, 0, 1, {1, 1, 1}), protocol_error);
}

BOOST_AUTO_TEST_CASE(an_automatic_lag_covers_the_round_trip_and_the_batch) {
  const std::vector<round_worker> workers{{10, true, seconds(0.002)}};
  BOOST_TEST(rounds_of({}, strategy_kind::fda, workers).lag() == 0U);
  const auto plan = rounds_of({}, strategy_kind::fda, workers, seconds(0.040)).plan_for({});
  BOOST_TEST(plan.lag - plan.state_batch >= 20U);
  BOOST_TEST(plan.lag <= 40U);
}

BOOST_AUTO_TEST_CASE(sampling_reaches_everyone_and_marks_who_missed_the_last_model) {
  auto rounds =
      rounds_of({.sample = 0.25}, strategy_kind::fedavg, std::vector<round_worker>(8, {50}));
  std::set<std::uint32_t> seen;
  for (int round = 0; round < 40; ++round) {
    const auto before = rounds.plan().members;
    BOOST_TEST(finish_round(rounds).end == 5U * (round + 1));
    BOOST_TEST(rounds.plan().members.size() == 2U);
    for (const auto& who : rounds.plan().members) {
      seen.insert(who.rank);
      BOOST_TEST(who.weight == 0.5F);
      BOOST_TEST(who.stale == (std::ranges::count(before, who.rank, &member::rank) == 0));
    }
  }
  BOOST_TEST(seen.size() == 8U);
}

BOOST_AUTO_TEST_CASE(an_automatic_theta_lengthens_rounds_with_the_root_of_their_cost) {
  const auto close = boost::test_tools::tolerance(0.05);
  BOOST_TEST(settled_round_length(2.5) == 50.0, close);  // Over a horizon of 1,000 steps.
  BOOST_TEST(settled_round_length(40) == 200.0, close);
}

BOOST_AUTO_TEST_CASE(an_automatic_theta_that_is_never_reached_does_not_hold_a_round_open) {
  theta_tuner tuner(1);
  tuner.observe({10, 1.0}, instant(seconds(10)));
  tuner.close_round(0, seconds(1));
  BOOST_TEST(tuner.observe({11, 0}, instant(seconds(21))) == 10.0);  // For rounds of 100 steps.
  tuner.observe({134, 0}, {});
  BOOST_TEST(!tuner.overdue());
  tuner.observe({135, 0}, {});
  BOOST_TEST(tuner.overdue());
}

BOOST_AUTO_TEST_CASE(survivors_run_the_round_again_with_their_weights_renormalised) {
  auto rounds = rounds_of({}, strategy_kind::sync, {{100}, {600}, {300}});
  const auto spoilt = rounds.plan().round;
  for (const auto rank : {0, 1, 2}) rounds.on_report(rank, {spoilt});
  BOOST_TEST((rounds.leave(1) == round_change::rerun));
  rounds.on_folded({spoilt});
  BOOST_TEST(!rounds.complete());
  const auto& order = rounds.plan();
  BOOST_TEST((order.round == round_id{0, 1} && order.members.size() == 2));
  BOOST_TEST((order.members[0].weight == 0.25F && order.members[1].weight == 0.75F));
  BOOST_TEST(finish_round(rounds).end == 1U);
}

BOOST_AUTO_TEST_CASE(a_newcomer_ends_the_round_early_and_then_all_start_one_new_monitor) {
  auto rounds = rounds_of({.theta = 3, .lag = 0}, strategy_kind::fda, {{10}});
  BOOST_TEST((rounds.join(1, {10}) == round_change::none));
  BOOST_TEST(report_norms(rounds, 0, 1, {0}).value_or(verdict{}).synchronise);
  finish_round(rounds);
  const auto members = rounds.plan().members;
  BOOST_TEST((!members.at(0).stale && members.at(1).stale));
  BOOST_TEST((rounds.plan_for(members[0]).new_monitor && rounds.plan_for(members[1]).start == 1));
  rounds.leave(1);  // By now worker 0 may or may not have started again.
  BOOST_TEST(rounds.plan_for(members[0]).new_monitor);
  finish_round(rounds);
  BOOST_TEST(!rounds.plan_for(members[0]).new_monitor);
}

BOOST_AUTO_TEST_CASE(nothing_is_committed_below_the_quorum) {
  auto rounds = rounds_of({}, strategy_kind::sync, {{10}, {10}}, {}, 2);
  for (const auto rank : {0, 1}) rounds.on_report(rank, {});
  rounds.on_folded({});
  BOOST_TEST((rounds.leave(0) == round_change::pause));
  BOOST_TEST(!rounds.complete());
  BOOST_TEST((rounds.join(0, {.samples = 10, .incarnation = 2}) == round_change::rerun));
  const auto& members = rounds.plan().members;
  BOOST_TEST((members.at(0).stale && members.at(0).incarnation == 2 && !members.at(1).stale));
  BOOST_TEST(finish_round(rounds).end == 1U);
}

BOOST_AUTO_TEST_CASE(statistics_are_averaged_by_the_workers_samples) {
  auto rounds = rounds_of({}, strategy_kind::sync, {{10}, {30}}, {}, 1, {.statistics = {0, 1}});
  BOOST_CHECK_THROW(rounds.on_report(0, {.statistics = {1}}), protocol_error);
  BOOST_CHECK_THROW(rounds.on_report(0, {.statistics = {1, std::nanf("")}}), protocol_error);
  rounds.on_report(0, {.statistics = {4, 8}});
  rounds.on_report(1, {.statistics = {8, 4}});
  rounds.on_folded({});
  rounds.commit({});
  BOOST_TEST((rounds.plan_for({}).statistics == std::vector{7.0F, 5.0F}));
}

BOOST_AUTO_TEST_CASE(a_loss_that_is_not_a_number_is_refused) {
  BOOST_CHECK_THROW(rounds_of({}).on_report(0, {.loss = std::nan("")}), protocol_error);
}

BOOST_AUTO_TEST_CASE(a_copy_goes_its_own_way) {
  auto rounds = rounds_of({.theta = 3, .lag = 0});
  report_norms(rounds, 0, 1, {4});
  auto copy = rounds;
  BOOST_TEST(report_norms(rounds, 1, 1, {4}).value().synchronise);
  BOOST_TEST(!report_norms(copy, 1, 1, {0}).value().synchronise);
}

BOOST_AUTO_TEST_CASE(a_finished_worker_is_left_out_until_the_final_model) {
  auto rounds = rounds_of({.period = 5}, strategy_kind::fedavg);
  rounds.on_report(0, {.samples = 20, .finished = true});
  rounds.on_report(1, {.samples = 50});
  rounds.on_folded({});
  rounds.commit({});
  const auto& members = rounds.plan().members;
  BOOST_TEST((members.size() == 1 && members[0].rank == 1 && members[0].weight == 1));

  // The other turns out to have had no further batch, so this round has nothing to commit.
  BOOST_TEST((rounds.on_report(1, {.round = {1, 0}, .finished = true}) == round_change::rerun));
  BOOST_TEST((rounds.over() && rounds.plan().start == 5));
  BOOST_TEST((members.at(0).stale && !members.at(1).stale));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
