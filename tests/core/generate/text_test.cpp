#include <boost/test/unit_test.hpp>
#include <cmath>
#include <vector>

#include "core/error.hpp"
#include "core/generate/sampling.hpp"
#include "core/generate/stop_filter.hpp"

namespace covey {
namespace {

/// The share of evenly spread draws that gives each token.
std::vector<double> shares_of(const std::vector<float>& probabilities, double temperature,
                              double top_p) {
  constexpr int draws = 10'000;
  std::vector<float> logits(probabilities.size());
  std::ranges::transform(probabilities, logits.begin(),
                         [](float each) { return 50 + std::log(each); });
  std::vector<double> shares(logits.size());
  for (int draw = 0; draw < draws; ++draw)
    shares[sample_token(logits, {temperature, top_p, (draw + 0.5) / draws})] += 1.0 / draws;
  return shares;
}

void check_shares(const std::vector<double>& found, const std::vector<double>& expected) {
  for (std::size_t at = 0; at < found.size(); ++at)
    BOOST_TEST(std::abs(found[at] - expected[at]) < 2e-4, "token " << at);
}

}  // namespace

BOOST_AUTO_TEST_CASE(tokens_are_drawn_by_their_tempered_probabilities_within_the_nucleus) {
  const std::vector<float> given{0.1F, 0.5F, 0, 0.3F, 0.1F};
  check_shares(shares_of(given, 0, 1), {0, 1, 0, 0, 0});
  check_shares(shares_of(given, 1, 1), {0.1, 0.5, 0, 0.3, 0.1});
  check_shares(shares_of(given, 0.5, 1), {1 / 36.0, 25 / 36.0, 0, 9 / 36.0, 1 / 36.0});
  check_shares(shares_of(given, 1, 0.7), {0, 5 / 8.0, 0, 3 / 8.0, 0});
  check_shares(shares_of(given, 1, 0), {0, 1, 0, 0, 0});
}

BOOST_AUTO_TEST_CASE(scores_that_are_no_numbers_give_no_token) {
  for (const auto wrong : {NAN, INFINITY})
    BOOST_CHECK_THROW(sample_token(std::vector{1.0F, wrong, 2.0F}, {}), input_error);
}

BOOST_AUTO_TEST_CASE(a_text_ends_before_its_first_stop_however_it_is_cut) {
  const std::string text = "one aab aaab two";
  for (std::size_t piece = 1; piece <= text.size(); ++piece) {
    stop_filter filter({"two", "aaab"});
    std::string passed;
    for (std::size_t at = 0; at < text.size() && !filter.stopped(); at += piece)
      passed += filter.add(text.substr(at, piece));
    BOOST_TEST(passed + filter.rest() == "one aab ");
  }
  stop_filter filter({"END"});
  BOOST_TEST(filter.add("the EN") == "the ");
  BOOST_TEST(filter.rest() == "EN");
}

}  // namespace covey
