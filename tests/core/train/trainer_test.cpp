#include "core/train/trainer.hpp"

#include <boost/test/unit_test.hpp>

#include <numeric>

#include "core/graph/model.hpp"
#include "core/train/graph_manifest.hpp"
#include "tests/support/samples_in_memory.hpp"

namespace covey {
namespace {

/// A trainer of a three-layer mlp, with a letter in `trace` for each thing that it sends: `s` for
/// states, `r` for a report, and a digit for the lowest layer in a run of blocks.
struct lone_trainer : session_outbox {
  void send(const unmask_reply& /*answer*/) override {}
  std::string run(strategy_kind strategy, schedule_kind schedule, const round_plan& plan) {
    const training_settings settings{.batch = 2, .strategy = strategy, .schedule = schedule};
    std::vector<std::uint8_t> pixels(8);
    std::iota(pixels.begin(), pixels.end(), 100);
    const data_part samples{testing::samples_in_memory({1, 2, 2}, pixels, {0, 1}), {0, 1}};
    inbox.put(one_plan = plan);
    trainer(settings, load_model({"mlp", {1, 2, 2}, 2, {3, 3}}, 0), {samples, samples}, 0, 1)
        .run(100, inbox, *this);
    return trace;
  }

  void send(monitor_states states) override {
    trace += 's';
    if (states.first_step == ruling_follows_step) inbox.put(ruling);
  }
  void send(const round_report&) override {
    trace += 'r';
    if (--reports_left == 0) return inbox.close();
    auto again = one_plan;
    ++again.round.epoch;
    inbox.put(again);
  }
  void send(std::uint32_t, update_blocks update) override {
    trace += std::to_string(update.blocks.back().index / 2);
    auto& bytes = updates[update.round.epoch];
    for (const auto& block : update.blocks)
      bytes.insert(bytes.end(), block.bytes.begin(), block.bytes.end());
  }
  void send(const worker_score& answer) override {
    trace += answer.result.samples == 2 ? 'e' : '?';
  }
  void send(const schedule_change&) override {}
  void send(step_profile) override {}
  void save(const worker_checkpoint&, const state_arrays&) override {}

  session_inbox inbox;
  std::string trace;
  round_plan one_plan;
  int reports_left = 1;  ///< Until the last, each is answered with a new epoch.
  std::map<std::uint32_t, std::vector<std::byte>> updates;  ///< By epoch.
  std::uint64_t ruling_follows_step = 0;
  verdict ruling{{}, 1, true};
};

const round_plan one_step{.limit = 1, .pull = false};
const round_plan lag_of_two{.limit = 100, .lag = 2, .pull = false};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(trainers, lone_trainer)

BOOST_AUTO_TEST_CASE(a_sequential_update_leaves_as_one_transfer) {
  BOOST_TEST(run(strategy_kind::sync, schedule_kind::sequential, one_step) == "0r");
}

BOOST_AUTO_TEST_CASE(a_layerwise_update_leaves_from_the_last_layer_to_the_first) {
  BOOST_TEST(run(strategy_kind::sync, schedule_kind::layerwise, one_step) == "210r");
}

// A step's state is measured after its backward pass, so blocks before it left during that pass.
BOOST_AUTO_TEST_CASE(a_verdict_known_in_time_lets_the_push_overlap_backward) {
  ruling_follows_step = 1;
  BOOST_TEST(run(strategy_kind::fda, schedule_kind::layerwise, lag_of_two) == "ss210sr");
}

BOOST_AUTO_TEST_CASE(a_late_verdict_ends_the_round_at_the_same_step) {
  ruling_follows_step = 3;
  BOOST_TEST(run(strategy_kind::fda, schedule_kind::layerwise, lag_of_two) == "sss0r");
}

BOOST_AUTO_TEST_CASE(a_round_that_is_run_again_gives_the_same_update) {
  reports_left = 2;
  BOOST_TEST(run(strategy_kind::fedavg, schedule_kind::sequential, {.limit = 3, .pull = false}) ==
             "0r0r");
  BOOST_TEST((updates.at(0) == updates.at(1)));
}

BOOST_AUTO_TEST_CASE(a_model_is_scored_before_it_is_trained_and_only_once) {
  reports_left = 2;
  BOOST_TEST(run(strategy_kind::sync, schedule_kind::sequential,
                 {.limit = 1, .pull = false, .score = true}) == "e0r0r");
}

BOOST_AUTO_TEST_CASE(a_graphs_manifest_has_the_graphs_layout) {
  for (const auto& request : {model_request{"lenet5", {1, 28, 28}, 10},
                              model_request{"lenet5", {1, 28, 28}, 10, {}, {}, {}, {"conv2"}},
                              model_request{"char-lstm", {8, 1, 1}, 20}}) {
    const auto model = load_model(request, 0).model;
    const auto layout = manifest_of(model).layout();
    BOOST_TEST_REQUIRE(layout.layers.size() == model.layout.layers.size());
    for (std::size_t at = 0; at < layout.layers.size(); ++at) {
      const auto& [name, kind, tensors, parameters] = model.layout.layers[at];
      BOOST_TEST((layout.layers[at].name == name && layout.layers[at].kind == kind));
      BOOST_TEST(
          std::ranges::equal(layout.layers[at].tensors, tensors, {}, &extent::end, &extent::end));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
