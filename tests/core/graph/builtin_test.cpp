#include "core/graph/builtin.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/error.hpp"

namespace covey {
namespace {

constexpr sample_shape mnist{1, 28, 28};

std::size_t size_of(const model_request& request) { return builtin_model(request).layout.size(); }

void check_refused(const model_request& request, const std::string& cause) {
  BOOST_CHECK_EXCEPTION(builtin_model(request), input_error, [&](const input_error& error) {
    return std::string(error.what()).find(cause) != std::string::npos;
  });
}

BOOST_AUTO_TEST_CASE(models_have_their_published_sizes) {
  BOOST_TEST(size_of({"lenet5", mnist, 10}) == 61'706U);
  BOOST_TEST(size_of({"lenet5-tanh", mnist, 10}) == 61'706U);
  BOOST_TEST(size_of({"vgg16s", mnist, 10}) == 2'592'202U);
  BOOST_TEST(size_of({"resnet18", {3, 224, 224}, 1000}) == 11'689'512U);
  BOOST_TEST(size_of({"resnet18", {3, 32, 32}, 10}) == 11'173'962U);
  BOOST_TEST(size_of({"densenet121", {3, 224, 224}, 1000}) == 7'978'856U);
}

BOOST_AUTO_TEST_CASE(models_are_sized_from_the_input_and_the_classes) {
  BOOST_TEST(size_of({"mlp", mnist, 10}) == 785U * 256 + 257 * 128 + 129 * 10);
  BOOST_TEST(size_of({"mlp", {7, 1, 1}, 3, {5}}) == 8U * 5 + 6 * 3);
  BOOST_TEST(size_of({"lenet5", {3, 32, 36}, 100}) ==
             76U * 6 + 151 * 16 + (16 * 6 * 7 + 1) * 120 + 121 * 84 + 85 * 100);
  BOOST_TEST(size_of({"char-lstm", {50, 1, 1}, 67, {8}}) == 67U * 64 + 32 * (64 + 8 + 2) + 9 * 67);
}

BOOST_AUTO_TEST_CASE(layers_and_their_tensors_tile_the_flat_buffer) {
  for (const auto name : builtin_model_names()) {
    std::size_t end = 0;
    for (const auto& layer : builtin_model({std::string(name), mnist, 10}).layout.layers) {
      BOOST_TEST(layer.parameters.offset == end);
      for (const auto tensor : layer.tensors) {
        BOOST_TEST(tensor.offset == end);
        end = tensor.end();
      }
      BOOST_TEST(layer.parameters.end() == end);
    }
  }
}

BOOST_AUTO_TEST_CASE(hundreds_of_layers_each_get_their_own_name) {
  const auto model = builtin_model({"mlp", mnist, 10, std::vector<std::size_t>(500, 4)});
  std::set<std::string> names;
  for (const auto& layer : model.layout.layers) names.insert(layer.name);
  BOOST_TEST(names.size() == 501U);
}

BOOST_AUTO_TEST_CASE(weights_start_glorot_uniform_and_biases_at_zero) {
  const auto model = builtin_model({"lenet5", mnist, 10});
  const auto values = initial_parameters(model, 1);
  const std::vector<double> fans{25 + 150, 150 + 400, 400 + 120, 120 + 84, 84 + 10};
  for (std::size_t index = 0; index < fans.size(); ++index) {
    const auto& tensors = model.layout.layers[index].tensors;
    const auto weights = tensors[0].of(std::span(values));
    const double limit = std::sqrt(6 / fans[index]);
    const auto [low, high] = std::ranges::minmax(weights);
    BOOST_TEST((-limit <= low && low < -0.9 * limit && 0.9 * limit < high && high <= limit));
    const double variance =
        std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0) /
        static_cast<double>(weights.size());
    BOOST_TEST(variance == 2 / fans[index], boost::test_tools::tolerance(0.25));
    for (const float bias : tensors[1].of(std::span(values))) BOOST_TEST(bias == 0);
  }
}

BOOST_AUTO_TEST_CASE(the_seed_alone_decides_the_initial_parameters) {
  const auto model = builtin_model({"lenet5", mnist, 10});
  BOOST_TEST((initial_parameters(model, 1) == initial_parameters(model, 1)));
  BOOST_TEST((initial_parameters(model, 1) != initial_parameters(model, 2)));
}

BOOST_AUTO_TEST_CASE(an_unknown_name_is_refused_with_the_known_ones) {
  check_refused({"lenet", mnist, 10}, "lenet5, lenet5-tanh, vgg16s, mlp");
}

BOOST_AUTO_TEST_CASE(an_input_is_refused_just_below_the_smallest_that_fits) {
  BOOST_CHECK_NO_THROW(builtin_model({"lenet5", {1, 12, 12}, 10}));
  check_refused({"lenet5", {1, 12, 11}, 10}, "12x11 are too small");
  check_refused({"lenet5", {1, 4, 4}, 10}, "4x4 are too small");
  BOOST_CHECK_NO_THROW(builtin_model({"vgg16s", {1, 8, 8}, 10}));
  check_refused({"vgg16s", {1, 7, 8}, 10}, "7x8 are too small");
}

BOOST_AUTO_TEST_CASE(empty_and_enormous_sizes_are_refused) {
  check_refused({"mlp", {0, 28, 28}, 10}, "empty samples");
  check_refused({"mlp", mnist, 0}, "no classes");
  check_refused({"mlp", mnist, 10, {8, 0}}, "dense2");
  check_refused({"mlp", mnist, 10, {std::size_t{1} << 62}}, "limit");
}

}  // namespace
}  // namespace covey
