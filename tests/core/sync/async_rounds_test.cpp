#include "core/sync/coordinator/async_rounds.hpp"

#include <boost/test/unit_test.hpp>

#include "core/error.hpp"
#include "core/sync/manifest.hpp"

namespace covey {
namespace {

/// Four workers with equal data, of which the last takes four times as long for a step.
struct async_job {
  explicit async_job(const round_rules& rules = {.theta = 1},
                     std::uint64_t total_steps = unlimited_steps, bool ends_with_scripts = false)
      : rounds({.training = {.optimizer = {.total_steps = total_steps},
                             .strategy = strategy_kind::automatic},
                .rules = rules,
                .layout = model_manifest{{{"w", {10}}}}.layout(),
                .quorum = 2,
                .loopback = true,
                .ends_with_scripts = ends_with_scripts},
               {worker(0), worker(1), worker(2), worker(3)}, {}, time) {}

  static seconds step_of(std::uint32_t rank) { return seconds(rank == 3 ? 0.004 : 0.001); }
  static round_worker worker(std::uint32_t rank) { return {.samples = 10, .step = step_of(rank)}; }

  round_id round() const { return rounds.plan().round; }
  async_plan plan_of(std::uint32_t rank) const {
    return rounds.plan_for(rounds.plan().members.at(rank)).async.value();
  }

  void drift(std::uint32_t rank, std::uint64_t steps, float norm) {
    rounds.on_states(rank, {round(), steps, {norm, 0}});
  }

  void report(std::uint32_t rank, std::uint64_t steps, round_id base, bool finished = false) {
    rounds.on_report(rank,
                     {.round = base,
                      .busy = step_of(rank),
                      .finished = finished,
                      .steps = steps,
                      .async = async_report{.sketch = std::vector<float>(update_sketch_size, 1)}});
  }

  void hand_in(const std::vector<std::uint32_t>& ranks, std::uint64_t steps,
               bool finished = false) {
    for (const auto rank : ranks) {
      report(rank, steps, round(), finished);
      rounds.on_folded({.round = round(), .rank = rank});
    }
  }

  round_record commit_after(double wait) {
    rounds.set_time(time += seconds(wait));
    BOOST_TEST_REQUIRE(rounds.complete());
    return rounds.commit({});
  }

  instant time;
  async_rounds rounds;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(rounds_without_lockstep)

BOOST_AUTO_TEST_CASE(the_variance_of_the_latest_states_ends_a_round_once) {
  async_job job;
  job.drift(0, 4, 9);
  BOOST_TEST(!job.rounds.take_verdict());  // One of four is no basis.
  job.drift(0, 8, 0.5);
  job.drift(1, 8, 1.5);
  job.drift(2, 8, 0.25);
  BOOST_TEST(job.rounds.take_verdict().has_value());
  BOOST_TEST(job.rounds.status().variance == 1, boost::test_tools::tolerance(1e-5));
  BOOST_TEST(!job.rounds.take_verdict());
}

BOOST_AUTO_TEST_CASE(a_late_update_counts_in_the_next_round_and_is_waited_for_only_once) {
  async_job job;
  const auto first = job.round();
  job.hand_in({0, 1, 2}, 8);
  BOOST_TEST(!job.rounds.complete());
  BOOST_TEST(job.commit_after(1).end == 3 * 8 / 4U);

  job.hand_in({0, 1, 2}, 8);
  job.commit_after(0);
  job.report(3, 4, first);
  job.rounds.on_folded({.round = job.round(), .rank = 3});
  job.hand_in({0, 1, 2}, 8);
  BOOST_TEST(job.commit_after(0).end == (9 * 8 + 4) / 4U);
}

BOOST_AUTO_TEST_CASE(an_update_that_the_shard_had_before_the_commit_is_not_taken_for_the_next) {
  async_job job;
  const auto first = job.round();
  job.hand_in({0, 1, 2}, 8);
  job.report(3, 8, first);
  job.commit_after(1);
  job.rounds.on_folded({.round = first, .rank = 3});
  job.drift(3, 1, 0);
  job.hand_in({0, 1, 2}, 8);
  BOOST_TEST(job.rounds.unreported() == std::vector<std::uint32_t>{3});
}

BOOST_AUTO_TEST_CASE(a_silent_worker_is_sent_no_more_and_gets_the_whole_model_when_it_is_back) {
  async_job job;
  round_id last;
  while (!job.rounds.plan().members[3].skipped) {
    last = job.round();
    BOOST_TEST_REQUIRE(last.number < 10U);
    job.hand_in({0, 1, 2}, 8);
    job.commit_after(1);
  }
  job.rounds.on_states(3, {last, 1, {0, 0}});
  job.hand_in({0, 1, 2}, 8);
  job.commit_after(0);
  BOOST_TEST(!job.rounds.plan().members[3].skipped);
  BOOST_TEST((job.plan_of(3).download == download_kind::whole));
}

BOOST_AUTO_TEST_CASE(the_steps_left_are_shared_by_speed_and_the_last_round_is_exact) {
  async_job job({.theta = 1, .fixed = {.bits = 1, .download_bits = 1}}, 13);
  BOOST_TEST(job.plan_of(0).allowance == 16U);
  BOOST_TEST(job.plan_of(3).allowance == 4U);
  job.hand_in({0, 1, 2}, 16);
  job.hand_in({3}, 4);
  BOOST_TEST(job.commit_after(0).end == 12U);
  BOOST_TEST(job.rounds.take_verdict().value().last);
  job.hand_in({0, 1, 2}, 0, true);
  job.rounds.set_time(job.time += seconds(100));
  BOOST_TEST(!job.rounds.complete());
  job.hand_in({3}, 0, true);
  BOOST_TEST(job.commit_after(0).end == 13U);
  BOOST_TEST(job.rounds.over());
  BOOST_TEST(job.rounds.plan().step.value().bits == exact_bits);
}

BOOST_AUTO_TEST_CASE(where_data_differ_a_slow_site_counts_as_much_as_a_fast_one) {
  async_job job({.theta = 1, .fixed = {.correction = true}});
  job.hand_in({0, 1, 2}, 16);
  job.hand_in({3}, 4);
  job.commit_after(0);
  const auto& members = job.rounds.plan().members;
  BOOST_TEST(members[3].weight == 4 * members[0].weight, boost::test_tools::tolerance(1e-5F));
}

BOOST_AUTO_TEST_CASE(scripts_with_unlike_data_and_no_stop_rule_stay_near_the_slowest) {
  async_job job({.theta = 1, .fixed = {.correction = true}}, unlimited_steps, true);
  const auto lead = job.plan_of(0).allowance;
  job.hand_in({0, 1, 2}, lead);
  job.hand_in({3}, 5);
  job.commit_after(0);
  BOOST_TEST(job.plan_of(0).allowance == lead + 5);
}

BOOST_AUTO_TEST_CASE(a_finished_worker_keeps_its_weight_until_the_others_have_caught_up) {
  async_job job;
  job.hand_in({0, 1, 2}, 20, true);
  job.hand_in({3}, 10);
  job.commit_after(0);
  BOOST_TEST(job.rounds.plan().members[3].weight == 0.25F);
  job.hand_in({3}, 10);
  job.commit_after(0);
  BOOST_TEST(job.rounds.plan().members[3].weight == 1.0F);
}

BOOST_AUTO_TEST_CASE(a_site_with_unlike_data_that_ends_far_ahead_is_reported_once) {
  async_job job({.theta = 1, .fixed = {.correction = true}});
  job.hand_in({0}, 500, true);
  for (const bool reported : {true, false}) {
    job.hand_in({1, 2, 3}, 10);
    BOOST_TEST(job.commit_after(0).leaves_others_behind == reported);
  }
}

BOOST_AUTO_TEST_CASE(below_the_quorum_nothing_is_committed_until_another_joins) {
  async_job job;
  job.hand_in({0}, 8);
  BOOST_TEST(
      (job.rounds.leave(1) == round_change::none && job.rounds.leave(2) == round_change::none));
  BOOST_TEST((job.rounds.leave(3) == round_change::pause));
  BOOST_TEST(!job.rounds.complete());
  job.rounds.join(7, async_job::worker(7));
  job.commit_after(0);
  BOOST_TEST((job.plan_of(1).download == download_kind::whole));
}

BOOST_AUTO_TEST_CASE(messages_that_break_the_protocol_are_refused) {
  async_job job;
  BOOST_CHECK_THROW(job.rounds.on_states(0, {job.round(), 1, {1}}), protocol_error);
  BOOST_CHECK_THROW(job.rounds.on_states(0, {{9}, 1, {1, 0}}), protocol_error);
  BOOST_CHECK_THROW(job.rounds.on_states(8, {job.round(), 1, {1, 0}}), protocol_error);
  BOOST_CHECK_THROW(job.rounds.on_report(0, {job.round()}), protocol_error);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
