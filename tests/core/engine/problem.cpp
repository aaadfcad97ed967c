#include "tests/core/engine/problem.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/engine/executor.hpp"
#include "core/maths/random.hpp"
#include "tests/core/engine/reference.hpp"

namespace covey::testing {

problem::problem(graph structure, std::size_t batch_size)
    : model(std::move(structure)),
      size(batch_size),
      parameters(initial_parameters(model, 1)),
      inputs(batch_size * model.input.size()) {
  random_stream random(1, purpose::sampling);
  const auto around_zero = [&] { return static_cast<float>(2 * random.uniform() - 1); };
  for (float& value : parameters)
    value = value == 0 || value == 1 ? value + around_zero() / 10 : 1.5F * value;
  for (float& value : inputs)
    value = model.task == task_kind::next_token ? static_cast<float>(random.below(model.classes))
                                                : around_zero();
  const auto outputs =
      batch_size * volume(model.tensors[model.operations.back().output].dimensions);
  if (model.task == task_kind::regression) {
    targets.resize(outputs);
  } else {
    labels.resize(outputs / model.classes);
  }
  std::ranges::generate(targets, around_zero);
  for (auto& label : labels) label = static_cast<std::int32_t>(random.below(model.classes));
}

batch problem::first(std::size_t count) const {
  const auto start = [&](const auto& all) {
    return std::span(all).first(all.size() / size * count);
  };
  return {start(inputs), start(labels), start(targets)};
}

std::unique_ptr<learner> problem::start(int threads) const {
  auto fresh = make_learner(model, size, threads);
  std::ranges::copy(parameters, fresh->parameters().begin());
  return fresh;
}

std::vector<double> widened(std::span<const float> values) {
  return {values.begin(), values.end()};
}

double largest_error(std::span<const float> actual, std::span<const double> expected) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size()) return infinity;
  double largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(actual[i] - expected[i]);
    largest = std::isnan(error) ? infinity : std::max(largest, error);
  }
  return largest;
}

void check_against_reference(const problem& given, std::size_t probes, int threads) {
  const auto net = given.start(threads);
  layer_hooks none;
  // This step leaves NaN wherever the next one might read what it has not written.
  std::ranges::fill(net->parameters(), std::numeric_limits<float>::quiet_NaN());
  net->step(given.samples(), 0, none);
  std::ranges::copy(given.parameters, net->parameters().begin());
  std::ranges::copy(initial_statistics(given.model), net->statistics().begin());

  auto point = widened(given.parameters);
  const auto statistics = widened(net->statistics());
  const auto reference = [&](std::size_t index, double change) {
    point[index] = given.parameters[index] + change;
    auto result = run_reference(given.model, point, statistics, given.samples(), true);
    point[index] = given.parameters[index];
    return result;
  };
  const auto trained = reference(0, 0);
  BOOST_TEST(double{net->step(given.samples(), 0, none)} == trained.mean_loss(),
             boost::test_tools::tolerance(1e-5));
  BOOST_TEST(largest_error(net->outputs(), trained.outputs) < 2e-5);
  BOOST_TEST(largest_error(net->statistics(), trained.statistics) < 1e-6);

  // Double precision allows a step too small to cross a kink.
  constexpr double step = 1e-7;
  for (const auto& operand : given.model.parameters) {
    if (operand.kept != storage::trained) continue;
    const auto place = operand.place;
    for (auto i = place.offset; i < place.end(); i += (place.size / probes) | 1) {
      const double expected =
          (reference(i, step).mean_loss() - reference(i, -step).mean_loss()) / (2 * step);
      BOOST_TEST(std::abs(net->gradients()[i] - expected) <= 1e-6 + 1e-4 * std::abs(expected),
                 operand.name << "[" << i - place.offset << "]: " << net->gradients()[i]
                              << ", expected " << expected);
    }
  }

  const auto scored = run_reference(given.model, point, trained.statistics, given.samples(), false);
  net->evaluate(given.samples());
  BOOST_TEST(largest_error(net->outputs(), scored.outputs) < 2e-5);
  BOOST_TEST(largest_error(net->statistics(), trained.statistics) < 1e-6);
}

void check_in_bf16(problem given, int threads) {
  const auto exact = given.start(threads);
  given.model.precision = precision_kind::bf16;
  const auto rounded = given.start(threads);
  layer_hooks none;
  // As above, this step leaves NaN behind.
  std::ranges::fill(rounded->parameters(), std::numeric_limits<float>::quiet_NaN());
  rounded->step(given.samples(), 0, none);
  std::ranges::copy(given.parameters, rounded->parameters().begin());
  std::ranges::copy(exact->statistics(), rounded->statistics().begin());

  BOOST_TEST(rounded->evaluate(given.samples()).loss == exact->evaluate(given.samples()).loss);
  BOOST_TEST(rounded->step(given.samples(), 0, none) == exact->step(given.samples(), 0, none),
             boost::test_tools::tolerance(0.01F));
  BOOST_TEST(std::ranges::equal(rounded->gradients(), exact->gradients()) == !has_bf16());
  // One rounding is at most 1/256 of a value.
  const auto [least, most] = std::ranges::minmax(exact->gradients());
  BOOST_TEST(largest_error(rounded->gradients(), widened(exact->gradients())) <=
             std::max(-least, most) * 8.0 / 256);
}

}  // namespace covey::testing
