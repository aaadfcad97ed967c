#include "core/engine/executor.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/graph/builtin.hpp"
#include "core/graph/chain.hpp"
#include "tests/core/engine/problem.hpp"
#include "tests/core/engine/reference.hpp"

namespace covey::testing {
namespace {

using boost::test_tools::tolerance;

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

problem small(std::string_view name, std::size_t batch_size = 4) {
  if (name == "char-lstm") return {builtin_model({"char-lstm", {5, 1, 1}, 7, {9, 8}}), batch_size};
  if (name == "residual") {
    chain net("residual", {2, 6, 6});
    const auto first = net.conv_without_bias("a", 16, 3).batch_norm("b").relu().current();
    net.conv_without_bias("c", 16, 3).batch_norm("d").add(first).relu().concatenate(first);
    net.batch_norm("e").relu().conv_without_bias("f", 11, 1, 2).batch_norm("g").max_pool(3, 1);
    return {net.global_average_pool().classify(3), batch_size};
  }
  return {builtin_model({std::string(name), {1, 14, 12}, 3}), batch_size};
}

constexpr std::array models{"lenet5", "lenet5-tanh", "vgg16s", "mlp", "char-lstm", "residual"};

std::vector<float> gradients_of(learner& net, const problem& given, std::uint64_t noise = 0) {
  layer_hooks none;
  net.step(given.samples(), noise, none);
  return {net.gradients().begin(), net.gradients().end()};
}

void check_score(learner& net, const problem& given, std::size_t count) {
  const auto expected = run_reference(given.model, widened(given.parameters),
                                      widened(net.statistics()), given.first(count), false);
  const auto actual = net.evaluate(given.first(count));
  BOOST_TEST(actual.loss == expected.total.loss, tolerance(1e-5));
  BOOST_TEST(actual.correct == expected.total.correct);
  BOOST_TEST(actual.samples == expected.total.samples);
  const auto same = [](class_score a, class_score b) {
    return a.correct == b.correct && a.samples == b.samples;
  };
  BOOST_TEST(std::ranges::equal(actual.by_class, expected.total.by_class, same));
  BOOST_TEST(largest_error(net.outputs(), expected.outputs) < 1e-4);
}

BOOST_AUTO_TEST_CASE(models_of_every_kind_score_as_the_reference_does) {
  for (const auto* name : models) {
    const auto given = small(name);
    const auto net = given.start();
    gradients_of(*net, given);
    check_score(*net, given, 4);
  }
}

BOOST_AUTO_TEST_CASE(a_scorer_scores_as_the_reference_does_and_takes_no_step) {
  for (const auto* name : models) {
    const auto given = small(name);
    const auto net = make_scorer(given.model, 4, 1);
    std::ranges::copy(given.parameters, net->parameters().begin());
    check_score(*net, given, 3);
    BOOST_TEST(net->gradients().empty());
    BOOST_CHECK_THROW(gradients_of(*net, given), std::logic_error);
  }
}

BOOST_AUTO_TEST_CASE(a_pass_reads_nothing_that_the_one_before_left_in_memory) {
  for (const auto* name : models)
    for (const std::size_t batch_size : {3, 5}) {
      const auto given = small(name, batch_size);
      const auto net = given.start();
      const auto first = gradients_of(*net, given);
      std::ranges::fill(net->parameters(), not_a_number);
      gradients_of(*net, given);
      std::ranges::copy(given.parameters, net->parameters().begin());
      BOOST_TEST((gradients_of(*net, given) == first), name);
    }
}

BOOST_AUTO_TEST_CASE(a_stack_of_layers_holds_one_activation_for_each_and_a_few_gradients) {
  constexpr std::size_t depth = 20, width = 16, batch_size = 1 << 20;
  const auto model = builtin_model({"mlp", {width, 1, 1}, width, std::vector(depth, width)});
  const auto arrays = learner_memory(model, batch_size) / (batch_size * width * sizeof(float));
  BOOST_TEST(arrays > depth);
  BOOST_TEST(arrays <= depth + 5);
}

BOOST_AUTO_TEST_CASE(a_token_that_the_embedding_lacks_is_refused) {
  auto given = small("char-lstm");
  const auto net = given.start();
  for (const float token : {-1.0F, 7.0F, 0.5F, not_a_number}) {
    given.inputs.back() = token;
    BOOST_CHECK_THROW(net->evaluate(given.samples()), std::invalid_argument);
  }
}

BOOST_AUTO_TEST_CASE(hundreds_of_layers_score_as_the_reference_does) {
  const problem given(builtin_model({"mlp", {5, 1, 1}, 3, std::vector<std::size_t>(300, 8)}), 4);
  check_score(*given.start(), given, 4);
}

BOOST_AUTO_TEST_CASE(a_short_batch_is_scored_whatever_came_before_it) {
  const auto given = small("lenet5", 16);
  const auto net = given.start();
  net->evaluate({std::vector(given.inputs.size(), not_a_number), given.labels});
  for (const std::size_t count : {0, 1, 7, 15}) check_score(*net, given, count);
}

BOOST_AUTO_TEST_CASE(a_new_learner_is_all_zeros_and_so_has_no_preference) {
  const auto given = small("lenet5");
  const auto net = make_learner(given.model, 4, 1);
  BOOST_TEST(std::ranges::equal(net->parameters(), std::vector<float>(given.parameters.size())));
  BOOST_TEST(net->evaluate(given.samples()).loss == 4 * std::log(3.0), tolerance(1e-6));
}

/// Keeps a layer's parameters valid only from its first hook to its second, where it also takes
/// the gradients away.
struct strict_hooks : layer_hooks {
  strict_hooks(learner& net, const problem& given) : net(net), given(given) {
    std::ranges::fill(net.parameters(), not_a_number);
    std::ranges::fill(net.gradients(), not_a_number);
  }

  void before_forward(std::size_t layer) override {
    calls += "f" + std::to_string(layer) + " ";
    const auto place = given.model.layout.layers[layer].parameters;
    std::ranges::copy(place.of(std::span(given.parameters)), place.of(net.parameters()).begin());
  }

  void after_loss(float value) override {
    calls += "loss ";
    loss = value;
  }

  void after_backward(std::size_t layer) override {
    calls += "b" + std::to_string(layer) + " ";
    const auto place = given.model.layout.layers[layer].parameters;
    const auto finished = place.of(net.gradients());
    gradients.insert(gradients.begin(), finished.begin(), finished.end());
    std::ranges::fill(finished, not_a_number);
    std::ranges::fill(place.of(net.parameters()), not_a_number);
  }

  learner& net;
  const problem& given;
  std::string calls;
  float loss = 0;
  std::vector<float> gradients;
};

BOOST_AUTO_TEST_CASE(hooks_run_forward_then_backward_around_the_loss) {
  const auto given = small("mlp");
  const auto net = given.start();
  strict_hooks hooks(*net, given);
  const float loss = net->step(given.samples(), 0, hooks);
  BOOST_TEST(hooks.calls == "f0 f1 f2 loss b2 b1 b0 ");
  BOOST_TEST(hooks.loss == loss);
}

BOOST_AUTO_TEST_CASE(a_layer_is_touched_only_between_its_two_hooks) {
  for (const auto* name : models) {
    const auto given = small(name);
    const auto net = given.start();
    strict_hooks hooks(*net, given);
    BOOST_TEST(std::isfinite(net->step(given.samples(), 0, hooks)));
    BOOST_TEST((hooks.gradients == gradients_of(*given.start(), given)));
    BOOST_TEST(std::ranges::all_of(net->gradients(), [](float x) { return std::isnan(x); }));
  }
}

BOOST_AUTO_TEST_CASE(an_abandoned_step_leaves_no_trace) {
  struct abandon : layer_hooks {
    void after_backward(std::size_t layer) override {
      if (layer == 2) throw std::runtime_error("stop");
    }
  } hooks;
  const auto given = small("lenet5");
  const auto net = given.start();
  BOOST_CHECK_THROW(net->step(given.samples(), 0, hooks), std::runtime_error);
  BOOST_TEST((gradients_of(*net, given) == gradients_of(*given.start(), given)));
}

BOOST_AUTO_TEST_CASE(hooks_compute_with_denormal_numbers_as_their_caller_does) {
  struct halve : layer_hooks {
    void after_backward(std::size_t /*layer*/) override { tiny = tiny / 2; }
    volatile float tiny = std::numeric_limits<float>::min();
  } hooks;
  const auto given = small("mlp");
  given.start()->step(given.samples(), 0, hooks);
  BOOST_TEST((hooks.tiny * 8 == std::numeric_limits<float>::min()));
}

BOOST_AUTO_TEST_CASE(noise_alone_decides_what_dropout_drops) {
  const problem given(chain("test", {9, 1, 1}).dense(32).dropout(0.5F).classify(3), 4);
  const auto net = given.start();
  const auto first = gradients_of(*net, given, 1);
  BOOST_TEST((gradients_of(*net, given, 2) != first));
  BOOST_TEST((gradients_of(*net, given, 1) == first));
}

BOOST_AUTO_TEST_CASE(learners_that_run_at_once_repeat_a_lone_one_bit_for_bit) {
  const auto given = small("lenet5", 32);
  const auto train = [&](int threads) {
    const auto net = given.start(threads);
    for (int step = 0; step < 10; ++step) {
      const auto gradients = gradients_of(*net, given);
      for (std::size_t i = 0; i < gradients.size(); ++i) net->parameters()[i] -= gradients[i] / 8;
    }
    return std::vector(net->parameters().begin(), net->parameters().end());
  };
  const std::vector alone{train(1), train(2)};
  std::vector<std::future<std::vector<float>>> runs(8);
  for (int i = 0; i < 8; ++i) runs[i] = std::async(std::launch::async, train, 1 + i % 2);
  for (int i = 0; i < 8; ++i) BOOST_TEST((runs[i].get() == alone[i % 2]));
}

BOOST_AUTO_TEST_CASE(one_parameter_that_is_not_finite_spoils_the_loss_until_it_is_mended) {
  for (const auto* name : {"lenet5", "lenet5-tanh"}) {
    const auto given = small(name);
    const auto net = given.start();
    const auto healthy = gradients_of(*net, given);
    layer_hooks none;
    for (const auto& trained : given.model.parameters)
      for (const float bad : {not_a_number, infinity, -infinity}) {
        const auto last = trained.place.end() - 1;
        net->parameters()[last] = bad;
        BOOST_TEST(std::isnan(net->step(given.samples(), 0, none)));
        BOOST_TEST(std::isnan(net->evaluate(given.samples()).loss));
        net->parameters()[last] = given.parameters[last];
        BOOST_TEST((gradients_of(*net, given) == healthy));
      }
  }
}

BOOST_AUTO_TEST_CASE(a_malformed_batch_is_refused) {
  auto given = small("mlp", 5);
  const auto net = make_learner(given.model, 4, 1);
  layer_hooks none;
  BOOST_CHECK_THROW(net->step(given.first(3), 0, none), std::invalid_argument);
  BOOST_CHECK_THROW(net->evaluate(given.first(5)), std::invalid_argument);
  BOOST_CHECK_THROW(net->evaluate({given.inputs, given.first(4).labels}), std::invalid_argument);
  for (const auto label : {-1, 3}) {
    given.labels[2] = label;
    BOOST_CHECK_THROW(net->step(given.first(4), 0, none), std::invalid_argument);
  }
}

BOOST_AUTO_TEST_CASE(what_cannot_be_trained_is_refused) {
  const auto model = small("lenet5").model;
  BOOST_CHECK_THROW(make_learner(model, 0, 1), input_error);
  BOOST_CHECK_THROW(make_learner(model, 4, 0), input_error);
  BOOST_CHECK_THROW(make_learner(graph{}, 4, 1), input_error);
  BOOST_CHECK_THROW(make_learner(chain("test", {4, 1, 1}).dropout(1).classify(2), 4, 1),
                    input_error);

  BOOST_CHECK_THROW(make_learner(chain("test", {4, 1, 1}).batch_norm("a").classify(2), 1, 1),
                    input_error);

  auto unknown = model;
  unknown.operations[2].type = "Softsign";
  BOOST_CHECK_THROW(make_learner(unknown, 4, 1), input_error);
}

}  // namespace
}  // namespace covey::testing
