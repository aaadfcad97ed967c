#include <boost/test/unit_test.hpp>
#include <random>

#include "core/error.hpp"
#include "core/generate/decoder_costs.hpp"
#include "core/generate/decoder_plan.hpp"
#include "core/pipeline/node_memory.hpp"

namespace covey {
namespace {

/// Twelve layers of 100 MB, and three nodes that take 10 ms for each.
struct twelve_layers {
  twelve_layers() {
    for (std::size_t layer = 0; layer <= 12; ++layer)
      model.chain.tensors.push_back({.bytes = 1000});
    model.chain.layers.assign(12, {.flops = 1, .memory = 100'000'000});
    model.cache_bytes.assign(12, 1000);
    model.appends_in_place = true;
    figures.nodes = {{"hub"}, {"a"}, {"b"}, {"c"}};
    for (std::size_t node = 1; node < 4; ++node) set_time(node, 0.01);
    figures.bytes_per_second.assign(4, std::vector(4, 1e9));
    figures.round_trips.assign(4, std::vector(4, seconds(0.002)));
  }

  void set_time(std::size_t node, double time) {
    figures.nodes[node].layer_seconds.assign(12, time);
  }

  std::vector<std::size_t> layers_by_node() const {
    std::vector<std::size_t> counts(3);
    const auto stages = plan().lanes.at(0);
    for (const auto& [node, layers, time] : stages)
      counts.at(node - 1) += layers.last - layers.first + 1;
    return counts;
  }

  pipeline_plan plan() const { return plan_decoder(model, figures, {}, rules); }

  /// Over every order of the nodes, and all cuts.
  double exhaustive_best() const {
    const decoder_costs costs(model, figures, rules);
    double best = HUGE_VAL;
    std::vector<std::uint32_t> order{1, 2, 3};
    do {
      for (std::size_t cuts = 0; cuts < std::size_t{13} * 13; ++cuts) {
        const std::array<std::size_t, 4> ends{0, std::min(cuts / 13, cuts % 13), cuts % 13, 12};
        stage_lane stages;
        for (std::size_t at = 0; at < 3; ++at) {
          if (ends[at] < ends[at + 1]) stages.push_back({order[at], {ends[at], ends[at + 1] - 1}});
        }
        if (plan_with_stages(model, figures, rules, stages))
          best = std::min(best, costs.objective(costs.predict(stages, false)));
      }
    } while (std::ranges::next_permutation(order).found);
    return best;
  }

  decoder_outline model;
  cluster_figures figures;
  generation_rules rules{.context = 1000, .concurrency = 6, .batch = 6};
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(throughput_shares_layers_by_speed_and_latency_fills_the_fastest,
                        twelve_layers) {
  set_time(1, 0.02);
  set_time(3, 0.02);
  BOOST_TEST((layers_by_node() == std::vector<std::size_t>{3, 6, 3}));
  BOOST_TEST(plan().throughput == 1 / 0.06, boost::test_tools::tolerance(0.02));
  rules.objective = generation_objective::latency;
  BOOST_TEST((layers_by_node() == std::vector<std::size_t>{0, 12, 0}));
  BOOST_TEST(plan().generation.value_or(generation_rates()).token_time.count() == 0.122,
             boost::test_tools::tolerance(0.01));
  figures.nodes[2].memory = idle_memory() + 1'000'000'000;
  BOOST_TEST(layers_by_node()[1] == 9U);
}

BOOST_FIXTURE_TEST_CASE(the_cache_of_every_sequence_counts_against_memory, twelve_layers) {
  for (auto& node : figures.nodes) node.memory = idle_memory() + 450'000'000;
  BOOST_TEST((layers_by_node() == std::vector<std::size_t>{4, 4, 4}));
  rules.context = 4000;
  BOOST_CHECK_EXCEPTION(plan(), input_error, [](const auto& error) {
    return std::string_view(error.what()).find("The cache takes 288 MB") != std::string_view::npos;
  });
}

BOOST_FIXTURE_TEST_CASE(the_search_comes_near_exhaustive_search_on_random_clusters, twelve_layers) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    for (std::size_t node = 1; node < 4; ++node) {
      set_time(node, 0.005 * static_cast<double>(1 + random() % 8));
      figures.nodes[node].memory = idle_memory() + (5 + random() % 8) * 100'000'000;
      for (auto& rate : figures.bytes_per_second[node])
        rate = 1e4 * static_cast<double>(1U << random() % 8);
    }
    rules.objective =
        seed % 2 == 0 ? generation_objective::throughput : generation_objective::latency;
    // For latency, each further node must gain 2%.
    BOOST_TEST(1 / plan().merit <= 1.05 * exhaustive_best(), "seed " << seed);
  }
}

}  // namespace covey
