#include <boost/test/unit_test.hpp>
#include <numeric>

#include "core/pipeline/link_survey.hpp"

namespace covey {
namespace {

struct surveyed {
  explicit surveyed(std::uint32_t count) {
    figures.nodes.resize(count);
    figures.bytes_per_second.assign(count, std::vector<double>(count));
    figures.round_trips.assign(count, std::vector<seconds>(count));
    std::vector<std::uint32_t> all(count);
    std::iota(all.begin(), all.end(), 0);
    for (const auto node : all) {
      for (std::uint32_t peer = 0; peer < node; ++peer) survey.connect(node, peer);
    }
    survey.add_nodes({all.begin() + 1, all.end()}, all);
  }

  /// Returns the number of probes.
  std::size_t probe_all(double rate) {
    std::size_t probes = 0;
    while (!survey.is_idle()) {
      for (const auto& link : survey.start_probes())
        probes += survey.note_probe(link, rate, seconds(0.01)) ? 1 : 0;
    }
    return probes;
  }

  cluster_figures figures;
  link_survey survey{figures};
};

}  // namespace

BOOST_AUTO_TEST_CASE(a_few_nodes_have_every_link_probed_and_many_have_four_each) {
  BOOST_TEST(surveyed(5).probe_all(1e6) == 5U * 4);
  surveyed many(33);
  BOOST_TEST(many.probe_all(1e6) == 33U * 4);
  BOOST_TEST(many.figures.bytes_per_second[3][20] == 1e6);
}

BOOST_AUTO_TEST_CASE(an_estimated_link_is_probed_once_a_plan_uses_it) {
  surveyed many(33);
  many.probe_all(1e6);
  const pipeline_plan plan{.lanes = {{{1}, {20}, {32}}}};
  BOOST_TEST(many.survey.verify(plan));
  BOOST_TEST(many.probe_all(1e3) == 2U);
  BOOST_TEST(many.figures.bytes_per_second[1][20] == 1e3);
  BOOST_TEST(!many.survey.verify(plan));
}

BOOST_AUTO_TEST_CASE(a_link_that_is_busy_and_slow_is_probed_again_until_it_recovers) {
  surveyed few(3);
  few.probe_all(1e6);
  const instant start(seconds(1000));
  few.survey.note_usage(2, {1, 1e5, 0.01}, start);
  few.survey.note_usage(2, {1, 9e5, 1}, start);
  BOOST_TEST(few.survey.is_idle());
  few.survey.note_usage(2, {1, 1e5, 1}, start);
  BOOST_TEST(few.probe_all(1e5) == 1U);
  few.survey.retry_slow_links(start + seconds(1));
  BOOST_TEST(few.survey.is_idle());
  few.survey.retry_slow_links(start + seconds(6));
  BOOST_TEST(few.probe_all(1e6) == 1U);
  few.survey.retry_slow_links(start + seconds(100));
  BOOST_TEST(few.survey.is_idle());
}

}  // namespace covey
