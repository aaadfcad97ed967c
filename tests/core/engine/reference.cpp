#include "tests/core/engine/reference.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>
#include <stdexcept>
#include <utility>

namespace covey::testing {
namespace {

using number = std::int64_t;
/// Axes that a tensor lacks come last, with a length of 1.
using position = std::array<number, 5>;

struct table {
  std::size_t rank = 0;
  position size{1, 1, 1, 1, 1};
  std::vector<double> values;

  table() = default;
  explicit table(const dimension_list& dimensions)
      : rank(dimensions.size()), values(volume(dimensions)) {
    std::ranges::transform(dimensions, size.begin(), [](auto n) { return static_cast<number>(n); });
  }

  bool holds(const position& p) const {
    return std::ranges::equal(p, size, [](number i, number n) { return 0 <= i && i < n; });
  }
  /// An axis of length 1 repeats.
  double operator()(const position& p) const {
    number index = 0;
    for (std::size_t axis = 0; axis < rank; ++axis)
      index = index * size[axis] + (size[axis] == 1 ? 0 : p[axis]);
    return values[index];
  }
  void for_each(const std::function<void(const position&, double&)>& visit) {
    position p{};
    for (double& value : values) {
      visit(p, value);
      for (auto axis = rank; axis-- > 0;) {
        if (++p[axis] < size[axis]) break;
        p[axis] = 0;
      }
    }
  }
};

using formula = std::function<double(const position&)>;

position moved(position p, std::size_t axis, number to) {
  p[axis] = to;
  return p;
}

double sum_over(number count, auto term) {
  double sum = 0;
  for (number i = 0; i < count; ++i) sum += term(i);
  return sum;
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

std::function<double(double)> activation(const operation& op) {
  const auto real = [&](const char* key) { return double{op.get<float>(key)}; };
  if (op.type == "Relu") return [](double x) { return std::max(x, 0.0); };
  if (op.type == "Tanh") return [](double x) { return std::tanh(x); };
  if (op.type == "Erf") return [](double x) { return std::erf(x); };
  if (op.type == "Exp") return [](double x) { return std::exp(x); };
  if (op.type == "Sqrt") return [](double x) { return std::sqrt(x); };
  if (op.type == "Sigmoid") return sigmoid;
  if (op.type == "HardSwish") return [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; };
  if (op.type == "LeakyRelu") return [a = real("alpha")](double x) { return x < 0 ? a * x : x; };
  if (op.type == "Elu")
    return [a = real("alpha")](double x) { return x < 0 ? a * std::expm1(x) : x; };
  if (op.type == "Clip")
    return [a = real("min"), b = real("max")](double x) { return std::clamp(x, a, b); };
  if (op.type == "HardSigmoid")
    return
        [a = real("alpha"), b = real("beta")](double x) { return std::clamp(a * x + b, 0.0, 1.0); };
  if (op.type != "Gelu") throw std::invalid_argument("the reference has no " + op.type);
  if (op.get<number>("approximate") == 0)
    return [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; };
  return [](double x) {
    return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  };
}

/// Each function gives the formula for one value of an operation's output.
struct definition {
  const operation& op;
  std::vector<table> inputs, operands;
  const table& x = inputs.front();
  std::size_t last = x.rank - 1;

  const integer_list& list(const char* key) const { return op.get<integer_list>(key); }
  double optional(std::size_t slot, number index) const {
    return slot < operands.size() ? operands[slot].values[index] : 0;
  }

  formula convolution() const {
    return [this, &w = operands[0], strides = list("strides"), pads = list("pads"),
            steps = list("dilations"), groups = op.get<number>("group")](const position& p) {
      const auto first = p[1] / (w.size[0] / groups) * w.size[1];
      double sum = optional(1, p[1]);
      for (number i = 0; i < w.size[2]; ++i)
        for (number j = 0; j < w.size[3]; ++j) {
          const auto row = p[2] * strides[0] + i * steps[0] - pads[0];
          const auto column = p[3] * strides[1] + j * steps[1] - pads[1];
          if (!x.holds({0, 0, row, column})) continue;
          for (number c = 0; c < w.size[1]; ++c)
            sum +=
                w.values[((p[1] * w.size[1] + c) * w.size[2] + i) * w.size[3] + j] *
                x.values[((p[0] * x.size[1] + first + c) * x.size[2] + row) * x.size[3] + column];
        }
      return sum;
    };
  }

  formula pooling() const {
    return [this, window = list("kernel_shape"), strides = list("strides"), pads = list("pads"),
            with_pads = op.get<number>("count_include_pad") != 0,
            is_max = op.type == "MaxPool"](const position& p) {
      double sum = 0, count = 0, best = -1e300;
      for (number i = 0; i < window[0]; ++i)
        for (number j = 0; j < window[1]; ++j) {
          const position q{p[0], p[1], p[2] * strides[0] + i - pads[0],
                           p[3] * strides[1] + j - pads[1]};
          const bool in_pads = q[2] < x.size[2] + pads[2] && q[3] < x.size[3] + pads[3];
          if (with_pads ? in_pads : x.holds(q)) ++count;
          if (!x.holds(q)) continue;
          sum += x(q);
          best = std::max(best, x(q));
        }
      return is_max ? best : sum / count;
    };
  }

  double mean(const position& p, std::span<const number> axes) const {
    if (axes.empty()) return x(p);
    const auto length = x.size[axes[0]];
    return sum_over(length, [&](number i) { return mean(moved(p, axes[0], i), axes.subspan(1)); }) /
           static_cast<double>(length);
  }

  formula dense() const {
    return [this, flipped = op.get<number>("transB") != 0](const position& p) {
      return optional(1, p[last]) + sum_over(x.size[last], [&](number i) {
               return x(moved(p, last, i)) *
                      operands[0](flipped ? position{p[last], i} : position{i, p[last]});
             });
    };
  }

  /// Moves `means` and `variances` towards the batch's, unless they are empty.
  formula batch_normalisation(std::span<double> means, std::span<double> variances) {
    auto centre = operands[2].values, spread = operands[3].values;
    const auto count = static_cast<double>(x.values.size()) / static_cast<double>(centre.size());
    if (!means.empty()) {
      std::ranges::fill(centre, 0);
      std::ranges::fill(spread, 0);
      inputs[0].for_each([&](const position& p, double v) { centre[p[1]] += v / count; });
      inputs[0].for_each([&](const position& p, double v) {
        spread[p[1]] += std::pow(v - centre[p[1]], 2) / count;
      });
    }
    const double kept = op.get<float>("momentum");
    for (std::size_t c = 0; c < means.size(); ++c) {
      means[c] = kept * means[c] + (1 - kept) * centre[c];
      variances[c] = kept * variances[c] + (1 - kept) * spread[c] * count / (count - 1);
    }
    return [=, this, epsilon = op.get<float>("epsilon")](const position& p) {
      const auto c = p[1];
      return (x(p) - centre[c]) / std::sqrt(spread[c] + epsilon) * optional(0, c) + optional(1, c);
    };
  }

  double layer_normalisation(const position& p) const {
    const auto width = x.size[last];
    const double centre = mean(p, std::array{static_cast<number>(last)});
    const double spread =
        sum_over(width, [&](number i) { return std::pow(x(moved(p, last, i)) - centre, 2); }) /
        static_cast<double>(width);
    return (x(p) - centre) / std::sqrt(spread + op.get<float>("epsilon")) * optional(0, p[last]) +
           optional(1, p[last]);
  }

  formula lstm() const {
    const auto width = op.get<number>("hidden_size");
    std::vector<double> outputs;
    for (number n = 0; n < x.size[0]; ++n) {
      std::vector<double> hidden(width), cell(width);
      for (number t = 0; t < x.size[1]; ++t) {
        const auto gate = [&, before = hidden](number row) {
          return optional(2, row) + optional(2, 4 * width + row) +
                 sum_over(x.size[2],
                          [&](number i) {
                            return operands[0]({0, row, i}) * x({n, t, i});
                          }) +
                 sum_over(width, [&](number i) {
                   return operands[1]({0, row, i}) * before[i];
                 });
        };
        for (number j = 0; j < width; ++j) {
          cell[j] = sigmoid(gate(2 * width + j)) * cell[j] +
                    sigmoid(gate(j)) * std::tanh(gate(3 * width + j));
          outputs.push_back(hidden[j] = sigmoid(gate(width + j)) * std::tanh(cell[j]));
        }
      }
    }
    return
        [=, this](const position& p) { return outputs[(p[0] * x.size[1] + p[1]) * width + p[2]]; };
  }

  double arithmetic(const position& p) const {
    double a = x(p), b = 0;
    if (operands.empty()) {
      b = inputs[1](p);
    } else {
      position aligned{};
      std::copy_n(&p[x.rank - operands[0].rank], operands[0].rank, aligned.begin());
      b = operands[0](aligned);
      if (op.get<number>("parameter_first") != 0) std::swap(a, b);
    }
    if (op.type == "Add") return a + b;
    if (op.type == "Sub") return a - b;
    return op.type == "Mul" ? a * b : a / b;
  }

  double concatenation(position p) const {
    const auto axis = op.get<number>("axis");
    auto part = inputs.begin();
    while (p[axis] >= part->size[axis]) p[axis] -= part++->size[axis];
    return (*part)(p);
  }

  /// Where the operators that only move values take each one from.
  position source(const position& p) const {
    auto q = p;
    if (op.type == "Slice") q[op.get<number>("axis")] += op.get<number>("start");
    for (std::size_t axis = 1; axis < x.rank; ++axis) {
      if (op.type == "Pad") q[axis] -= list("pads")[axis - 1];
      if (op.type == "Transpose") q[list("perm")[axis]] = p[axis];
    }
    return q;
  }

  formula of_any() const {
    const auto is = [&](auto... types) { return ((op.type == types) || ...); };
    if (is("Conv")) return convolution();
    if (is("Gemm")) return dense();
    if (is("LSTM")) return lstm();
    if (is("MaxPool", "AveragePool")) return pooling();
    if (is("GlobalAveragePool"))
      return [this](auto p) { return mean(p, std::array<number, 2>{2, 3}); };
    if (is("ReduceMean")) return [this](auto p) { return mean(p, list("axes")); };
    if (is("LayerNormalization")) return std::bind_front(&definition::layer_normalisation, this);
    if (is("Add", "Sub", "Mul", "Div")) return std::bind_front(&definition::arithmetic, this);
    if (is("Concat")) return std::bind_front(&definition::concatenation, this);
    if (is("Slice", "Pad", "Transpose"))
      return [this](auto p) { return x.holds(source(p)) ? x(source(p)) : 0; };
    if (is("Gather"))
      return [this](auto p) { return operands[0]({static_cast<number>(x(p)), p[2]}); };
    if (is("Softmax"))
      return [this](auto p) {
        return 1 / sum_over(x.size[last],
                            [&](number i) { return std::exp(x(moved(p, last, i)) - x(p)); });
      };
    return [this, function = activation(op)](auto p) { return function(x(p)); };
  }
};

score score_of(const graph& model, std::span<const double> outputs, const batch& samples) {
  score total{.samples = outputs.size() / model.classes};
  for (std::size_t i = 0; i < samples.targets.size(); ++i)
    total.loss += std::pow(outputs[i] - samples.targets[i], 2) / static_cast<double>(model.classes);
  for (std::size_t row = 0; const auto label : samples.labels) {
    const auto logits = outputs.subspan(row++ * model.classes, model.classes);
    double sum = 0;
    for (const double logit : logits) sum += std::exp(logit);
    total.loss += std::log(sum) - logits[label];
    total.by_class.resize(model.classes);
    ++total.by_class[label].samples;
    if (logits[label] < std::ranges::max(logits)) continue;
    ++total.correct;
    ++total.by_class[label].correct;
  }
  return total;
}

}  // namespace

reference_pass run_reference(const graph& model, std::span<const double> parameters,
                             std::span<const double> statistics, const batch& samples,
                             bool training) {
  reference_pass result{.statistics = {statistics.begin(), statistics.end()}};
  std::vector<table> tensors;
  for (const auto& tensor : model.tensors) {
    auto dimensions = tensor.dimensions;
    dimensions.insert(dimensions.begin(), samples.inputs.size() / model.input.size());
    tensors.emplace_back(dimensions);
  }
  std::ranges::copy(samples.inputs, tensors[0].values.begin());

  for (const auto& op : model.operations) {
    std::vector<table> inputs, operands;
    std::vector<std::span<double>> running;
    inputs.reserve(op.inputs.size());
    for (const auto index : op.inputs) inputs.push_back(tensors[index]);
    for (const auto index : op.parameters) {
      const auto& [name, dimensions, place, kept] = model.parameters[index];
      const auto values = operands.emplace_back(dimensions).values.begin();
      if (kept == storage::constant)
        std::ranges::copy(place.of(std::span(*model.constants)), values);
      else
        std::ranges::copy(place.of(kept == storage::trained ? parameters : statistics), values);
      if (kept == storage::statistic && training)
        running.push_back(place.of(std::span(result.statistics)));
    }
    running.resize(2);
    definition given{op, std::move(inputs), std::move(operands)};
    if (op.type == "Flatten" || op.type == "Reshape" || op.type == "Dropout") {
      tensors[op.output].values = given.x.values;
      continue;
    }
    const auto value_at = op.type == "BatchNormalization"
                              ? given.batch_normalisation(running[0], running[1])
                              : given.of_any();
    tensors[op.output].for_each([&](const position& p, double& value) { value = value_at(p); });
  }
  result.outputs = tensors[model.operations.back().output].values;
  result.total = score_of(model, result.outputs, samples);
  return result;
}

}  // namespace covey::testing
