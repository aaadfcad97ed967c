#include <boost/test/unit_test.hpp>
#include <random>

#include "core/partition/chain_beam.hpp"
#include "core/partition/conflict_search.hpp"
#include "core/partition/fewest_splits.hpp"
#include "core/partition/host_bound.hpp"
#include "core/partition/local_search.hpp"
#include "core/partition/partition.hpp"
#include "core/partition/period_bracket.hpp"
#include "tests/core/partition/reference.hpp"

// The methods for many nodes. `best_partition` settles a small problem before it needs most of
// them, so these tests call them directly.

using namespace covey;
using namespace covey::testing;

namespace {

constexpr instant never{seconds(no_limit)};
constexpr double just_over = 1 + 1e-12;

struct solved_problem {
  partition_problem problem;
  double optimum;
};

/// Without the features that the bounds ignore, they are tight, and an error in them shows.
partition_problem stripped(partition_problem problem) {
  problem.source = problem.sink = std::nullopt;
  for (auto& node : problem.nodes) node.memory = no_limit;
  return problem;
}

/// Random problems, each with the period that exhaustive search finds.
const std::vector<solved_problem>& solved_problems() {
  static const auto all = [] {
    std::vector<solved_problem> solved;
    for (std::uint64_t seed = 0; seed < 600; ++seed) {
      auto problem = random_problem(seed, 8, 4);
      if (seed % 2 == 0) problem = stripped(problem);
      const double optimum = try_every_placement(problem).period;
      if (optimum > 0 && optimum != no_limit) solved.push_back({problem, optimum});
    }
    return solved;
  }();
  return all;
}

bool valid_within(const partition_problem& problem, const placement& nodes, double period) {
  return nodes.size() == problem.layers.size() && plain_excess(problem, nodes) == 0 &&
         plain_period(problem, nodes) <= period * just_over;
}

/// Equal nodes and links, and no layers yet.
partition_problem cluster(std::size_t nodes, double bandwidth, std::size_t max_splits) {
  return {.nodes = std::vector<partition_node>(nodes),
          .bandwidth = std::vector(nodes, std::vector(nodes, bandwidth)),
          .max_splits = max_splits};
}

/// A trunk that cannot be cut, with branches of cost 1 that each read and return 100 bytes.
partition_problem with_branches(partition_problem problem, std::size_t branches) {
  problem.layers.assign(2 * branches + 1, {});
  for (std::size_t trunk = 0; trunk < 2 * branches; trunk += 2) {
    problem.layers[trunk + 1].cost = 1;
    problem.tensors.push_back({trunk, {trunk + 2}, no_limit});
    problem.tensors.push_back({trunk, {trunk + 1}, 100});
    problem.tensors.push_back({trunk + 1, {trunk + 2}, 100});
  }
  problem.layers[0].cost = 10;
  return problem;
}

/// A few layers for each of 32 unequal nodes, which fill it in exactly a second.
partition_problem perfect_fit() {
  auto problem = cluster(32, 1000, 31);
  std::mt19937_64 engine(1);
  for (std::size_t stage = 0; stage < 32; ++stage) {
    double work = 0;
    for (auto layers = 3 + engine() % 6; layers > 0; --layers) {
      problem.layers.push_back({.cost = static_cast<double>(1 + engine() % 100)});
      work += problem.layers.back().cost;
    }
    problem.nodes[stage * 13 % 32].rate = work;
  }
  for (std::size_t layer = 1; layer < problem.layers.size(); ++layer) {
    problem.tensors.push_back({layer - 1, {layer}, 100});
  }
  return problem;
}

period_bracket tightened(const partition_problem& problem, const placement& start,
                         std::uint64_t moves) {
  const stage_index index(problem);
  return tighten(index, host_bound(index, never), {0, plain_period(problem, start), start}, moves,
                 never);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(partitioning_large_clusters)

BOOST_AUTO_TEST_CASE(the_host_bound_never_cuts_off_the_optimum) {
  std::size_t tight = 0;
  for (const auto& [problem, optimum] : solved_problems()) {
    const stage_index index(problem);
    const host_bound bound(index, never);
    BOOST_TEST(!bound.rules_out(optimum));
    const double least = bound.least_period(0, 4 * optimum);
    BOOST_TEST(least <= optimum * just_over);
    tight += least > 0.999 * optimum ? 1 : 0;
  }
  BOOST_TEST(tight > solved_problems().size() / 3);
}

BOOST_AUTO_TEST_CASE(the_host_bound_allows_every_layer_of_a_valid_placement) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const auto problem = stripped(random_problem(seed, 20, 5));
    if (memory_shortfall(problem) != 0) continue;
    const stage_index index(problem);
    const host_bound bound(index, never);
    const auto nodes = best_partition(problem, std::nullopt).nodes;
    for (std::size_t layer = 0; layer < nodes.size(); ++layer) {
      BOOST_TEST(bound.may_host(nodes[layer], layer, plain_period(problem, nodes)));
    }
  }
}

// The trunk takes 10 s, and a second more for each of the 6 branches that stays with it.
BOOST_AUTO_TEST_CASE(the_host_bound_counts_splits_and_links, *boost::unit_test::tolerance(1e-3)) {
  const auto least_period = [](const partition_problem& nodes) {
    const auto problem = with_branches(nodes, 6);
    const stage_index index(problem);
    return host_bound(index, never).least_period(0, 16);
  };
  BOOST_TEST(least_period(cluster(32, 10, 31)) == 10.0);
  BOOST_TEST(least_period(cluster(32, 10, 5)) == 14.0);
  BOOST_TEST(least_period(cluster(4, 10, 31)) == 13.0);
}

BOOST_AUTO_TEST_CASE(the_conflict_search_never_cuts_off_the_optimum) {
  for (const auto& [problem, optimum] : solved_problems()) {
    BOOST_TEST(!search_conflicts(stage_index(problem), optimum, 100'000, never).ruled_out);
  }
}

BOOST_AUTO_TEST_CASE(the_conflict_search_is_exact_where_only_processors_and_links_count) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    auto problem = stripped(random_problem(seed, 6, 4));
    problem.max_splits = problem.layers.size();
    problem.relay = std::nullopt;
    for (auto& node : problem.nodes) node = {.rate = node.rate};
    // The search takes an empty tensor to need no link.
    for (auto& tensor : problem.tensors) tensor.bytes += 1;
    const double optimum = try_every_placement(problem).period;
    if (optimum == 0 || optimum == no_limit) continue;
    const stage_index index(problem);
    BOOST_TEST(search_conflicts(index, optimum * (1 - 1e-9), 100'000, never).ruled_out);
    const auto relaxed = search_conflicts(index, optimum, 100'000, never).relaxed;
    BOOST_TEST(valid_within(problem, relaxed, optimum));
  }
}

BOOST_AUTO_TEST_CASE(local_search_reaches_the_optimum_from_a_start_that_may_be_invalid) {
  std::size_t reached = 0;
  for (const auto& [problem, optimum] : solved_problems()) {
    const auto nodes =
        local_search(stage_index(problem), even_placement(problem),
                     {.period = 1.2 * optimum, .least_period = optimum, .moves = 10'000});
    if (nodes.empty()) continue;
    BOOST_TEST(valid_within(problem, nodes, 1.2 * optimum));
    reached += valid_within(problem, nodes, 1.002 * optimum) ? 1 : 0;
  }
  BOOST_TEST(reached > solved_problems().size() * 95 / 100);
}

BOOST_AUTO_TEST_CASE(a_chain_from_the_beam_is_valid_and_within_its_period) {
  std::size_t found = 0;
  for (const auto& [problem, optimum] : solved_problems()) {
    const auto nodes = beam_search_chain(stage_index(problem), 1.1 * optimum, 8, never);
    if (nodes.empty()) continue;
    BOOST_TEST(valid_within(problem, nodes, 1.1 * optimum));
    ++found;
  }
  BOOST_TEST(found > solved_problems().size() / 3);
}

BOOST_AUTO_TEST_CASE(a_tightened_bracket_holds_the_optimum) {
  for (const auto& [problem, optimum] : solved_problems()) {
    const auto start = single_placement(problem);
    if (!start) continue;
    const auto bracket = tightened(problem, *start, 2000);
    BOOST_TEST(bracket.least <= optimum * (1 + 1e-9));
    BOOST_TEST(valid_within(problem, bracket.nodes, bracket.period));
  }
}

BOOST_AUTO_TEST_CASE(thirty_two_unequal_nodes_are_filled_to_within_three_percent_repeatably) {
  const auto problem = perfect_fit();
  const placement start(problem.layers.size(), 0);
  const auto bracket = tightened(problem, start, 200'000);
  BOOST_TEST(valid_within(problem, bracket.nodes, 1.03));
  BOOST_TEST(bracket.least <= 1);
  BOOST_TEST(tightened(problem, start, 200'000).nodes == bracket.nodes);
}

BOOST_AUTO_TEST_CASE(stages_merge_only_where_the_period_allows) {
  const auto problem = with_branches(cluster(3, 10, 4), 2);
  const stage_index index(problem);
  const placement spread{0, 1, 0, 2, 0};
  BOOST_TEST(merge_stages(index, spread, 10, never) == spread);
  BOOST_TEST(count_splits(merge_stages(index, spread, 11, never)) == 2U);
  BOOST_TEST(count_splits(merge_stages(index, spread, 12, never)) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
