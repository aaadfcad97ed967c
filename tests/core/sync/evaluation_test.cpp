#include "core/sync/coordinator/evaluation_tracker.hpp"

#include <boost/test/unit_test.hpp>

#include <cmath>

#include "core/sync/coordinator/checkpoint_tracker.hpp"
#include "core/sync/coordinator/worker_scores.hpp"
#include "tests/core/sync/layouts.hpp"

namespace covey {
namespace {

struct two_shards {
  evaluation_tracker scores{
      {.accuracy = 0.9, .evaluate_every = 100}, block_map(testing::layout_of({{1}, {1}}), 2), 2};

  void score_step(std::uint64_t step, std::size_t correct, double loss = 1) {
    scores.expect({.syncs = step, .step = step});
    scores.record({.step = step}, {loss, correct, 10});
  }

  std::uint64_t result_step() const { return scores.result().value_or(committed_model{}).step; }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(scoring, two_shards)

BOOST_AUTO_TEST_CASE(a_model_is_put_together_from_every_shard) {
  scores.expect({.syncs = 3, .step = 130});
  payload traffic;
  traffic.up[1].packed = 5;
  BOOST_TEST(!scores.receive(1, {3, {pack_dense(1, std::array{2.0F})}, traffic}));
  const auto whole = scores.receive(0, {3, {pack_dense(0, std::array{1.0F})}, traffic})
                         .value_or(committed_model{});
  BOOST_TEST_REQUIRE(whole.step == 130U);
  BOOST_TEST(*whole.model == std::vector({1.0F, 2.0F}), boost::test_tools::per_element());
  BOOST_TEST(total(whole.traffic.up) == 10U);
}

BOOST_AUTO_TEST_CASE(models_are_scored_at_most_once_in_evaluate_every_steps) {
  score_step(130, 1);
  BOOST_TEST(!scores.due(229));
  BOOST_TEST(scores.due(230));
}

BOOST_AUTO_TEST_CASE(the_result_is_the_first_model_to_reach_the_target) {
  score_step(100, 8);
  BOOST_TEST(!scores.reached());
  score_step(200, 9);
  score_step(300, 10);
  BOOST_TEST(scores.reached());
  BOOST_TEST(result_step() == 200U);
}

BOOST_AUTO_TEST_CASE(a_diverged_model_never_replaces_a_sound_one) {
  score_step(100, 8);
  score_step(200, 10, std::nan(""));
  BOOST_TEST(result_step() == 100U);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_waits_for_shards_workers_and_earlier_scores) {
  for (int last = 0; last < 3; ++last) {
    checkpoint_tracker checkpoints(100, 2, 2);
    const committed_model committed{.syncs = scores.asked(), .step = 100};
    BOOST_TEST((checkpoints.due(committed) && !checkpoints.due({.step = 99})));
    scores.expect(committed);
    action_list actions;
    checkpoints.begin({.committed = committed, .workers = {{}, {.present = true}}}, scores,
                      actions);
    const auto request = std::get<save_request>(std::get<to_worker>(actions.front()).content);
    const state_blocks half{.stamp = request.stamp, .blocks = {{}}};
    checkpoints.on_blocks(0, half, actions);
    action_list written;
    for (const auto turn : {1, 2, 3}) {
      BOOST_TEST(written.empty());
      const auto part = (last + turn) % 3;
      if (part == 0) checkpoints.on_blocks(1, half, actions);
      if (part == 1) checkpoints.on_worker(1, true);
      if (part == 2) scores.record(committed, {1, 1, 10});
      checkpoints.advance(scores, written);
    }
    const auto& state = std::get<write_checkpoint>(written.at(0)).part;
    BOOST_TEST(std::get<coordinator_checkpoint>(state).workers.at(1).saved);
    checkpoints.close("", actions);
    BOOST_TEST(!checkpoints.lacks(committed));
  }
}

BOOST_AUTO_TEST_CASE(a_poll_waits_for_every_worker_that_is_not_lost) {
  worker_scores poll;
  poll.open(7, {{0, "gate"}, {1, "shed"}, {2, "barn"}});
  poll.on_model({.syncs = 7});
  poll.on_score(2, {7, {3, 1, 6}});
  poll.on_score(0, {7, {1, 2, 4}});
  poll.on_score(1, {6, {9, 9, 9}});
  poll.lose(0);
  BOOST_TEST(!poll.next().has_value());
  poll.lose(1);
  const auto whole = poll.next().value_or(evaluated{});
  BOOST_TEST((whole.result.correct == 3U && whole.result.samples == 10U));
  BOOST_TEST((whole.model.by_node.at(1).node == "barn" && whole.model.by_node.at(1).loss == 0.5));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
