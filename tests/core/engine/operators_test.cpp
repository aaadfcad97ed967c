#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/engine/executor.hpp"
#include "core/graph/builtin.hpp"
#include "core/graph/chain.hpp"
#include "tests/core/engine/problem.hpp"

namespace covey::testing {
namespace {

using boost::test_tools::tolerance;

/// A convolution comes first so that its gradients test those by the next operator's input.
chain after_convolution(std::size_t channels, std::size_t height = 6, std::size_t width = 8) {
  return chain("test", {2, height, width}).convolution(channels, 3, 1);
}

BOOST_AUTO_TEST_CASE(dense_gradients_match_finite_differences) {
  for (const std::size_t batch_size : {1, 5, 32})
    check_against_reference({chain("test", {3, 2, 2}).dense(19).dense(1).classify(3), batch_size});
}

/// A batch of 3 goes to oneDNN. One of 11 takes the kernel for few channels, with a part-filled
/// last group, and so gives the next operator another layout.
void check_on_both_kernels(chain net) {
  const auto model = net.classify(3);
  for (const std::size_t batch_size : {3, 11}) check_against_reference({model, batch_size}, 30);
}

BOOST_AUTO_TEST_CASE(convolution_gradients_match_finite_differences) {
  for (const std::size_t channels : {1, 6, 19}) {
    check_on_both_kernels(after_convolution(channels, 5, 7).convolution(5, 3, 1));
    check_on_both_kernels(after_convolution(channels).convolution(17, 5, 0));
  }
  check_on_both_kernels(after_convolution(4).convolution(9, 1, 0));
  check_on_both_kernels(after_convolution(33, 3, 4).convolution(4, 1, 0).convolution(3, 3, 1));
}

BOOST_AUTO_TEST_CASE(activation_gradients_match_finite_differences) {
  check_on_both_kernels(after_convolution(3).relu());
  check_on_both_kernels(after_convolution(3).tanh());
  check_on_both_kernels(after_convolution(3).tanh().tanh().relu());
}

BOOST_AUTO_TEST_CASE(pooling_gradients_match_finite_differences_at_even_and_odd_sizes) {
  for (const std::size_t side : {4, 5})
    for (const std::size_t channels : {3, 17}) {
      check_on_both_kernels(after_convolution(channels, side, side + 2).max_pool());
      check_on_both_kernels(after_convolution(channels, side, side + 2).relu().max_pool());
      check_on_both_kernels(after_convolution(channels, side, side + 2).average_pool());
    }
}

BOOST_AUTO_TEST_CASE(operators_may_come_before_the_first_parameters) {
  check_against_reference(
      {chain("test", {3, 8, 8}).tanh().max_pool().average_pool().classify(3), 2});
}

BOOST_AUTO_TEST_CASE(lenet_gradients_match_finite_differences_on_any_number_of_threads) {
  for (const auto* name : {"lenet5", "lenet5-tanh"})
    for (const int threads : {1, 3})
      check_against_reference({builtin_model({name, {1, 16, 20}, 10}), 9}, 5, threads);
}

BOOST_AUTO_TEST_CASE(dropout_gradients_match_finite_differences_under_the_same_noise) {
  const problem given(after_convolution(3).dropout(0.3F).dense(8).dropout(0.5F).classify(3), 4);
  const auto net = given.start();
  layer_hooks none;
  net->step(given.samples(), 7, none);
  const std::vector<float> gradients(net->gradients().begin(), net->gradients().end());

  constexpr float step = 1e-2F;
  for (std::size_t i = 0; i < gradients.size(); i += 3) {
    net->parameters()[i] = given.parameters[i] + step;
    const float above = net->step(given.samples(), 7, none);
    net->parameters()[i] = given.parameters[i] - step;
    const float below = net->step(given.samples(), 7, none);
    net->parameters()[i] = given.parameters[i];
    BOOST_TEST(std::abs(gradients[i] - (above - below) / (2 * step)) < 1e-3F);
  }
}

BOOST_AUTO_TEST_CASE(dropout_drops_its_ratio_and_scales_the_rest) {
  // With zero weights, the second class's gradient is half of what dropout lets through.
  constexpr std::size_t size = 10'000;
  const auto net = make_learner(chain("test", {size, 1, 1}).dropout(0.2F).classify(2), 1, 1);
  const std::vector<float> ones(size, 1);
  const std::vector<std::int32_t> label{0};
  layer_hooks none;
  net->step({ones, label}, 1, none);
  const auto halves = net->gradients().subspan(size, size);
  const auto dropped = std::ranges::count(halves, 0.0F);
  BOOST_TEST(std::abs(dropped - 2000) < 160);  // Four standard deviations.
  BOOST_TEST(std::ranges::count(halves, 0.625F) == 10'000 - dropped);
}

BOOST_AUTO_TEST_CASE(tanh_is_accurate_over_its_whole_range) {
  // With zero weights, the second class's gradient is half of the activation.
  std::vector<float> points{0, 1e-20F, 1e30F, -1e30F};
  for (int i = -1200; i <= 1200; ++i) points.push_back(static_cast<float>(i) / 100);
  const auto net = make_learner(chain("test", {points.size(), 1, 1}).tanh().classify(2), 1, 1);
  const std::vector<std::int32_t> label{0};
  layer_hooks none;
  net->step({points, label}, 0, none);
  for (std::size_t i = 0; i < points.size(); ++i)
    BOOST_TEST(2.0 * net->gradients()[points.size() + i] == std::tanh(double{points[i]}),
               tolerance(5e-7));
}

}  // namespace
}  // namespace covey::testing
