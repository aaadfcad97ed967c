#include "core/partition/partition.hpp"

#include <rapidcheck.h>

#include <boost/test/unit_test.hpp>
#include <cmath>

#include "core/error.hpp"
#include "core/partition/search.hpp"
#include "tests/core/partition/reference.hpp"

using namespace covey;
using namespace covey::testing;

namespace {

bool near(double a, double b) { return a == b || std::abs(a - b) <= 1e-8 * std::min(a, b); }

/// Runs the property on 100 batches of random problems.
template <class Property>
bool holds(int batch, int most_layers, int most_nodes, Property property) {
  return rc::check([&] {
    for (int count = 0; count < batch; ++count) {
      const auto seed =
          *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
      property(random_problem(seed, most_layers, most_nodes));
    }
  });
}

/// Layers of cost 1 and memory 10, joined by 100 bytes, on nodes with links of one bandwidth.
partition_problem chain(std::size_t layers, const std::vector<double>& rates, double bandwidth) {
  partition_problem problem;
  problem.layers.assign(layers, {.cost = 1, .memory = 10});
  for (std::size_t layer = 1; layer < layers; ++layer) {
    problem.tensors.push_back({layer - 1, {layer}, 100});
  }
  for (const double rate : rates) problem.nodes.push_back({.rate = rate});
  problem.bandwidth.assign(rates.size(), std::vector(rates.size(), bandwidth));
  return problem;
}

/// Node 0 feeds the others 100 bytes an item, takes 10 back, and relays.
partition_problem fed_chain(std::size_t layers, const std::vector<double>& rates) {
  auto problem = chain(layers, rates, 1000);
  problem.source = problem.sink = problem.relay = 0;
  problem.tensors.push_back({.to = {0}, .bytes = 100});
  problem.tensors.push_back({.from = layers - 1, .bytes = 10, .is_result = true});
  return problem;
}

std::string refusal(const partition_problem& problem) {
  try {
    best_partition(problem, std::nullopt);
  } catch (const input_error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(partitioning)

BOOST_AUTO_TEST_CASE(the_planner_equals_exhaustive_search) {
  BOOST_TEST(holds(5, 9, 4, [](const partition_problem& problem) {
    const auto truth = try_every_placement(problem);
    RC_ASSERT(near(memory_shortfall(problem).value_or(no_limit), truth.shortfall));
    if (truth.period == no_limit) {
      RC_ASSERT(refusal(problem).starts_with("no valid placement: "));
      return;
    }
    const auto plan = best_partition(problem, std::nullopt);
    RC_ASSERT(plan.optimal);
    RC_ASSERT(near(plan.throughput, 1 / truth.period));
    RC_ASSERT(plan.bound == plan.throughput);
    RC_ASSERT(near(plain_period(problem, plan.nodes), truth.period));
    RC_ASSERT(plain_excess(problem, plan.nodes) == 0.0);
    RC_ASSERT(count_splits(plan.nodes) == truth.splits);
  }));
}

// Small problems never get as far as the suffix bound, unless they are made to.
BOOST_AUTO_TEST_CASE(the_suffix_bound_never_cuts_off_the_optimum) {
  BOOST_TEST(holds(12, 22, 6, [](const partition_problem& problem) {
    const stage_index index(problem);
    const auto plain = search_placements(index, {.visits = 0, .quick_visits = 100'000});
    if (!plain.settled) return;
    for (const double margin : {1 + 1e-10, 1.3}) {
      const auto bounded =
          search_placements(index, {.period = plain.period * margin, .quick_visits = 0});
      RC_ASSERT(bounded.settled);
      RC_ASSERT(near(bounded.period, plain.period));
    }
  }));
}

BOOST_AUTO_TEST_CASE(the_cost_model_equals_a_plain_count) {
  BOOST_TEST(holds(10, 6, 4, [](const partition_problem& problem) {
    const auto nodes = *rc::gen::container<placement>(
        problem.layers.size(),
        rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, problem.nodes.size())));
    RC_ASSERT(near(cost_of(problem, nodes).throughput, 1 / plain_period(problem, nodes)));
  }));
}

BOOST_AUTO_TEST_CASE(a_search_that_is_cut_short_brackets_the_optimum) {
  int cut_short = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const auto problem = random_problem(seed, 50, 6);
    if (!single_placement(problem)) continue;
    const double optimum = best_partition(problem, std::nullopt).throughput;
    for (const double limit : {0.0, 3e-4, 3e-3}) {
      const auto plan = best_partition(problem, seconds(limit));
      cut_short += plan.optimal ? 0 : 1;
      BOOST_TEST(plain_excess(problem, plan.nodes) == 0);
      BOOST_TEST(near(plan.throughput, 1 / plain_period(problem, plan.nodes)));
      BOOST_TEST(plan.bound >= optimum * (1 - 1e-8));
      BOOST_TEST((!plan.optimal || near(plan.throughput, optimum)));
    }
  }
  BOOST_TEST(cut_short > 0);
}

BOOST_AUTO_TEST_CASE(a_branch_goes_out_and_comes_back_past_a_large_skip) {
  auto problem = chain(3, {1, 1}, 100);
  problem.layers[1].cost = 2;
  problem.tensors.push_back({0, {2}, 1e6});
  const auto plan = best_partition(problem, std::nullopt);
  BOOST_TEST(plan.nodes == placement({0, 1, 0}));
  BOOST_TEST(plan.throughput == 0.5);
}

BOOST_AUTO_TEST_CASE(a_model_that_takes_no_time_is_not_split) {
  auto problem = chain(3, {1, 1}, 100);
  for (auto& layer : problem.layers) layer.cost = 0;
  const auto plan = best_partition(problem, std::nullopt);
  BOOST_TEST(count_splits(plan.nodes) == 0U);
  BOOST_TEST((plan.optimal && plan.throughput == no_limit && plan.bound == no_limit));
  BOOST_TEST(!break_even_factor(problem, seconds(1)));
}

BOOST_AUTO_TEST_CASE(a_relayed_tensor_loads_the_relay) {
  auto problem = fed_chain(2, {0, 100, 100});
  problem.bandwidth[1][2] = 0;
  problem.nodes[0].interface_bytes_per_second = 400;
  const auto cost = cost_of(problem, {1, 2});
  BOOST_TEST(cost.throughput == 2);
  BOOST_TEST(describe(cost.bottleneck, {"hub", "shed", "gate"}) ==
             R"(the outgoing interface of "hub")");
}

BOOST_AUTO_TEST_CASE(a_refusal_names_its_cause) {
  const std::string start = "no valid placement: ";
  auto problem = chain(3, {1, 1, 1}, 100);
  for (auto& node : problem.nodes) node.memory = 7;
  BOOST_TEST(refusal(problem) ==
             start + "memory is short by 3 on each node; the layers need 30 and the nodes have 21");

  problem = chain(3, {1, 1, 1}, 100);
  problem.layers[0].pin = 0;
  problem.layers[2].pin = 2;
  problem.max_splits = 0;
  BOOST_TEST(refusal(problem) == start + "the pins need max_splits to be at least 1, but it is 0");
  problem.max_splits = 1;
  problem.bandwidth[0][2] = 0;
  BOOST_TEST(refusal(problem) ==
             start + "max_splits is 1, too few to get around the missing links; 2 would do");
  problem.bandwidth[1][2] = 0;
  BOOST_TEST(refusal(problem) == start +
                                     "a tensor has no way to go; one choice needs the link from "
                                     "node 0 to node 2, which is missing");
  problem.nodes[2].rate = 0;
  BOOST_TEST(refusal(problem) == start + "layer 2 is pinned to node 2, which cannot run it");
}

// One node takes 4 s, and the cut's 100 bytes take as long at 25 bytes a second.
BOOST_AUTO_TEST_CASE(splitting_stops_paying_where_the_cut_takes_as_long_as_the_model) {
  const auto factor = break_even_factor(chain(4, {1, 1}, 1000), seconds(10));
  BOOST_TEST(factor.value_or(0) == 0.025, boost::test_tools::tolerance(1e-3));
  BOOST_TEST(!break_even_factor(chain(4, {1, 0.1}, 1000), seconds(10)));
}

BOOST_AUTO_TEST_CASE(the_baseline_placements_follow_their_rules) {
  auto problem = fed_chain(6, {0, 1, 3, 2});
  BOOST_TEST((single_placement(problem) == placement(6, 2)));
  BOOST_TEST(even_placement(problem) == placement({1, 1, 2, 2, 3, 3}));
  BOOST_TEST(memory_placement(problem) == even_placement(problem));
  problem.nodes[1].memory = 40;
  problem.nodes[2].memory = problem.nodes[3].memory = 10;
  BOOST_TEST(memory_placement(problem) == placement({1, 1, 1, 1, 2, 3}));
  BOOST_TEST(!single_placement(problem));
}

BOOST_AUTO_TEST_CASE(replicas_share_the_source, *boost::unit_test::tolerance(1e-9)) {
  auto problem = fed_chain(2, {0, 2, 6, 8});
  problem.nodes[3].memory = 19;
  BOOST_TEST(replica_rates(problem) == std::vector<double>({0, 1, 3, 0}),
             boost::test_tools::per_element());
  problem.nodes[0].interface_bytes_per_second = 300;
  BOOST_TEST(replica_rates(problem) == std::vector<double>({0, 0.75, 2.25, 0}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_SUITE_END()
