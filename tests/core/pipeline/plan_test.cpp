#include "core/pipeline/plan.hpp"

#include <boost/test/unit_test.hpp>

#include "core/error.hpp"
#include "core/pipeline/speed_corrector.hpp"
#include "core/pipeline/stage_timer.hpp"

namespace covey {
namespace {

auto roughly() { return boost::test_tools::tolerance(0.01); }

/// Six layers of 100 MB in a row, which each pass on 100 kB, and two nodes that take 10 ms for
/// each.
struct chain {
  chain() {
    for (std::size_t layer = 0; layer < 6; ++layer) {
      model.layers.push_back({.name = std::to_string(layer), .memory = 100'000'000});
      model.tensors.push_back({.to = {layer}, .bytes = layer > 0 ? 100'000U : 4U});
      if (layer > 0) model.tensors.back().from = layer - 1;
    }
    model.tensors.push_back({.from = 5, .bytes = 4});
    model.inputs = {0};
    model.outputs = {6};
    set_links(1e9);
  }

  void set_links(double rate) {
    figures.bytes_per_second = {{0, rate, rate}, {rate, 0, rate}, {rate, rate, 0}};
  }
  pipeline_plan plan(placement_kind kind = placement_kind::pipeline) const {
    return make_plan(model, figures, {.kind = kind, .finds_break_even = true});
  }

  model_outline model;
  cluster_figures figures{{{"hub"}, {"a", std::vector(6, 0.01)}, {"b", std::vector(6, 0.01)}}};
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_split_pays_until_the_link_is_slower_than_one_node, chain) {
  BOOST_TEST(plan().throughput == 1 / 0.03, roughly());
  BOOST_TEST(plan().break_even_bytes_per_second.value_or(0) == 100'000 / 0.06,
             boost::test_tools::tolerance(0.05));
  set_links(1e6);
  BOOST_TEST(plan().lanes.at(0).size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(nodes_without_a_link_are_limited_by_their_way_through_the_hub, chain) {
  figures.bytes_per_second = {{0, 2e6, 2e6}, {2e6, 0, 0}, {2e6, 0, 0}};
  BOOST_TEST(plan().throughput == 20.0, roughly());
}

BOOST_FIXTURE_TEST_CASE(memory_forces_a_split_that_does_not_pay_or_is_missed_by_name, chain) {
  set_links(1e5);
  figures.nodes[1].memory = figures.nodes[2].memory = 450'000'000;
  const auto tight = plan();
  BOOST_TEST(tight.lanes.at(0).size() == 2U);
  BOOST_TEST(std::ranges::max(tight.node_memory) <= 450'000'000U);
  figures.nodes[1].memory = figures.nodes[2].memory = 250'000'000;
  BOOST_CHECK_EXCEPTION(plan(), input_error, [](const auto& error) {
    return std::string_view(error.what()).ends_with("MB more memory");
  });
}

BOOST_FIXTURE_TEST_CASE(a_model_that_costs_less_than_its_handling_stays_whole, chain) {
  for (auto& tensor : model.tensors) tensor.bytes = 4;
  figures.nodes[1].layer_seconds = figures.nodes[2].layer_seconds = std::vector(6, 5e-7);
  BOOST_TEST(plan().lanes.at(0).size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(nodes_that_share_one_core_gain_nothing_from_a_split, chain) {
  figures.nodes[1].hub_threads = figures.nodes[2].hub_threads = 1;
  BOOST_TEST(plan().lanes.at(0).size() == 1U);
  figures.hub_cores = 2;
  BOOST_TEST(plan().lanes.at(0).size() == 2U);
}

BOOST_FIXTURE_TEST_CASE(copies_are_chosen_where_they_beat_cuts_and_only_as_many_as_pay, chain) {
  set_links(1e6);
  BOOST_TEST(plan(placement_kind::optimal).lanes.size() == 2U);
  BOOST_TEST(plan(placement_kind::optimal).throughput == 2 / 0.06, roughly());
  figures.nodes[1].hub_threads = figures.nodes[2].hub_threads = 1;
  BOOST_TEST(plan(placement_kind::optimal).lanes.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(cuts_beat_copies_that_would_each_need_the_large_input, chain) {
  model.tensors[0].bytes = 50'000;
  figures.bytes_per_second = {{0, 2e6, 1e3}, {2e6, 0, 1e9}, {2e6, 1e9, 0}};
  BOOST_TEST(plan(placement_kind::optimal).lanes.size() == 1U);
  BOOST_TEST(plan(placement_kind::optimal).throughput == 1 / 0.03, roughly());
}

BOOST_FIXTURE_TEST_CASE(only_items_that_cost_little_beside_a_message_are_bundled, chain) {
  figures.may_bundle = true;
  BOOST_TEST(plan().bundle == 1U);
  figures.nodes[1].layer_seconds = figures.nodes[2].layer_seconds = std::vector(6, 5e-6);
  const auto bundled = plan();
  BOOST_TEST((bundled.bundle > 16U && bundled.window >= 2 * bundled.bundle));
  figures.may_bundle = false;
  BOOST_TEST(bundled.throughput > 2 * plan().throughput);
}

BOOST_FIXTURE_TEST_CASE(earlier_stages_are_kept_only_while_their_nodes_can_run_them, chain) {
  const std::vector<stage_lane> lanes{{{1, {0, 1}}, {2, {2, 5}}}};
  BOOST_TEST(
      plan_with_lanes(model, figures, {}, lanes).value_or(pipeline_plan()).throughput == 25.0,
      roughly());
  BOOST_TEST(!plan_with_lanes(model, figures, {}, {{{1, {0, 1}}, {2, {3, 5}}}}));
  figures.nodes[2].memory = 300'000'000;
  BOOST_TEST(!plan_with_lanes(model, figures, {}, lanes));
  figures.nodes[2] = {"b"};
  BOOST_TEST(!plan_with_lanes(model, figures, {}, lanes));
}

BOOST_FIXTURE_TEST_CASE(a_node_too_small_for_the_runtime_is_left_out, chain) {
  figures.nodes[1].memory = 1'000'000;
  const auto stages = plan().lanes.at(0);
  BOOST_TEST(stages.size() == 1U);
  BOOST_TEST(stages.at(0).node == 2U);
}

BOOST_FIXTURE_TEST_CASE(a_node_that_stays_slow_loses_layers_but_one_slow_moment_changes_nothing,
                        chain) {
  speed_corrector corrector;
  corrector.follow(plan());
  for (const auto busy : {0.03, 0.15, 0.03, 0.03, 0.15}) {
    BOOST_TEST(!corrector.correct(figures, 1, seconds(busy)));
  }
  BOOST_TEST(corrector.correct(figures, 1, seconds(0.15)));
  BOOST_TEST(plan().throughput == 1 / 0.05, roughly());
}

BOOST_AUTO_TEST_CASE(a_slowed_stage_takes_a_multiple_of_its_least_time_and_items_queue_for_it) {
  stage_timer timer(1, 10);
  const auto run = [&](double began, double cpu) {
    const instant start{seconds(began)};
    return (timer.note({0, 4, {}, start, start + seconds(cpu), seconds(cpu)}) - instant()).count();
  };
  BOOST_TEST(run(0, 3) == 3.0);
  BOOST_TEST(run(3, 1) == 13.0);
  BOOST_TEST(run(13.5, 2) == 23.0);
}

}  // namespace covey
