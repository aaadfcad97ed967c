// Arrays are kept with time as their outer axis. What does not depend on the step before is one
// product over all steps, and the weights are used in place, with gates in the order i o f c.

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "core/engine/matrix.hpp"
#include "core/operators/operators.hpp"

namespace covey::operators {
namespace {

float sigmoid(float x) { return 0.5F + 0.5F * rational_tanh(0.5F * x); }

/// `cells` holds one step more than the other arrays: the zeros that come before the first.
struct recurrence {
  std::size_t steps, samples, inputs, hidden;

  std::size_t rows() const { return steps * samples; }
  std::size_t gate_count() const { return 4 * hidden; }
  matrix at_step(float* all, std::size_t step, std::size_t width) const {
    return {all + step * samples * width, samples, width};
  }

  /// Replaces the gates' sums by their values.
  void forward_step(extent some, matrix gates, matrix before, matrix after, matrix outputs) const {
    const auto n = hidden;
    for (auto sample = some.offset; sample < some.end(); ++sample) {
      float *g = gates.row(sample), *c = after.row(sample), *h = outputs.row(sample);
      const float* old = before.row(sample);
#pragma omp simd
      for (std::size_t j = 0; j < 3 * n; ++j) g[j] = sigmoid(g[j]);
#pragma omp simd
      for (std::size_t j = 0; j < n; ++j) {
        g[3 * n + j] = rational_tanh(g[3 * n + j]);
        c[j] = g[2 * n + j] * old[j] + g[j] * g[3 * n + j];
        h[j] = g[n + j] * rational_tanh(c[j]);
      }
    }
  }

  /// Moves the cell's gradient `dc` one step back, and writes those of the gates' sums.
  void backward_step(extent some, matrix gates, matrix before, matrix after, matrix dh, matrix dc,
                     matrix dgates) const {
    const auto n = hidden;
    for (auto sample = some.offset; sample < some.end(); ++sample) {
      const float *g = gates.row(sample), *old = before.row(sample), *c = after.row(sample);
      const float* by_output = dh.row(sample);
      float *by_cell = dc.row(sample), *dg = dgates.row(sample);
#pragma omp simd
      for (std::size_t j = 0; j < n; ++j) {
        const float in = g[j], out = g[n + j], forget = g[2 * n + j], candidate = g[3 * n + j];
        const float cell_tanh = rational_tanh(c[j]);
        const float slope = by_cell[j] + by_output[j] * out * (1 - cell_tanh * cell_tanh);
        dg[j] = slope * candidate * in * (1 - in);
        dg[n + j] = by_output[j] * cell_tanh * out * (1 - out);
        dg[2 * n + j] = slope * old[j] * forget * (1 - forget);
        dg[3 * n + j] = slope * in * (1 - candidate * candidate);
        by_cell[j] = slope * forget;
      }
    }
  }

  void forward(float* x, float* w, float* r, const float* b, float* gates, float* cells,
               float* y) const {
    const auto width = gate_count();
    if (b != nullptr) {
      for (std::size_t j = 0; j < width; ++j) gates[j] = b[j] + b[width + j];
      for (std::size_t row = 1; row < rows(); ++row) std::copy_n(gates, width, gates + row * width);
    }
    multiply({x, rows(), inputs}, transposed({w, width, inputs}), {gates, rows(), width},
             b == nullptr ? 0 : 1);
    std::fill_n(cells, samples * hidden, 0.0F);
    for (std::size_t t = 0; t < steps; ++t) {
      if (t > 0)
        multiply(at_step(y, t - 1, hidden), transposed({r, width, hidden}),
                 at_step(gates, t, width), 1);
      run_loop(
          samples, [this](auto... arguments) { forward_step(arguments...); },
          at_step(gates, t, width), at_step(cells, t, hidden), at_step(cells, t + 1, hidden),
          at_step(y, t, hidden));
    }
  }

  /// `dgates` may be `gates`. `state` is room for two steps of hidden values.
  void backward(float* r, float* gates, float* cells, float* dy, float* state,
                float* dgates) const {
    const auto width = gate_count();
    const auto dh = at_step(state, 0, hidden), dc = at_step(state, 1, hidden);
    std::fill_n(dc.data, samples * hidden, 0.0F);
    for (auto t = steps; t-- > 0;) {
      std::copy_n(at_step(dy, t, hidden).data, samples * hidden, dh.data);
      if (t + 1 < steps) multiply(at_step(dgates, t + 1, width), {r, width, hidden}, dh, 1);
      run_loop(
          samples, [this](auto... arguments) { backward_step(arguments...); },
          at_step(gates, t, width), at_step(cells, t, hidden), at_step(cells, t + 1, hidden), dh,
          dc, at_step(dgates, t, width));
    }
  }

  void parameter_gradients(float* x, float* y, float* dgates, float* dw, float* dr,
                           float* db) const {
    const auto width = gate_count(), later = rows() - samples;
    multiply(transposed({dgates, rows(), width}), {x, rows(), inputs}, {dw, width, inputs});
    if (later == 0) {
      std::fill_n(dr, width * hidden, 0.0F);
    } else {
      multiply(transposed({dgates + samples * width, later, width}), {y, later, hidden},
               {dr, width, hidden});
    }
    if (db == nullptr) return;
    sum_rows({dgates, rows(), width}, db);
    std::copy_n(db, width, db + width);
  }

  void input_gradient(float* w, float* dgates, float* dx) const {
    multiply({dgates, rows(), gate_count()}, {w, gate_count(), inputs}, {dx, rows(), inputs});
  }
};

kernel compile_lstm(const kernel_context& at) {
  auto& space = at.space;
  const auto extents = at.input().extents();
  const auto size = [](std::int64_t length) { return static_cast<std::size_t>(length); };
  const recurrence cell{size(extents[1]), size(extents[0]), size(extents[2]),
                        size(at.output_extents[2])};
  const auto x = space.convert(at.input(), float_layout(extents, tag::bac));
  const auto y = space.allocate(float_layout(at.output_extents, tag::bac));
  const auto gates = space.allocate(cell.rows() * cell.gate_count());
  const auto cells = space.allocate((cell.rows() + cell.samples) * cell.hidden);
  space.add([cell](auto*... data) { cell.forward(data...); }, x, at.parameter(0), at.parameter(1),
            at.parameter(2), gates, cells, y);

  const auto backward = [=, &at, &space](const array& gradient) -> input_gradients {
    const auto dy = space.convert(gradient, y.layout);
    const auto dgates = space.allocate_over(gates);
    space.add([cell](auto*... data) { cell.backward(data...); }, at.parameter(1), gates, cells, dy,
              space.allocate(2 * cell.samples * cell.hidden), dgates);
    if (at.trains_parameters())
      space.add([cell](auto*... data) { cell.parameter_gradients(data...); }, x, y, dgates,
                at.gradient(0), at.gradient(1), at.gradient(2));
    if (!at.wants_input_gradient()) return {};
    const auto dx = space.allocate(x.layout);
    space.add([cell](auto*... data) { cell.input_gradient(data...); }, at.parameter(0), dgates, dx);
    return {dx};
  };
  return {y, backward};
}

void require_plain_lstm(const node_context& at) {
  constexpr auto usual = "Sigmoid Tanh Tanh";
  if (at.op.get<std::string>("direction", "forward") != "forward")
    throw input_error("only an LSTM that runs forward is supported");
  if (at.has(4) || at.has(7) || at.op.attributes.contains("clip") ||
      at.op.integer("input_forget") != 0 || at.op.integer("layout") != 0 ||
      at.op.get<std::string>("activations", usual) != usual)
    throw input_error("lengths, peepholes, clipping and other activations are not supported");
  for (const std::size_t slot : {5, 6})
    if (at.has(slot) && !at.constant_at(slot).is_zero())
      throw input_error("its initial state must be zero");
  if (at.shape().size() != 3 || at.computed().batch_axis() != 1 || at.computed().rows() != 1)
    throw input_error("it runs along the model's first axis; build it with batch_first=True");
}

value translate_lstm(const node_context& at) {
  require_plain_lstm(at);
  const auto steps = at.shape().front();
  const auto width = at.op.integer("hidden_size", at.shape(2).at(2));
  const auto input = at.state.arrange(at.computed(), {1, 0, 2});
  index_list parameters{add_weights(at, 1), add_weights(at, 2)};
  if (has_bias(at, 3)) parameters.push_back(add_weights(at, 3));
  const auto states = at.emit("LSTM", {input.tensor}, {{"hidden_size", width}}, parameters);
  at.set_output(
      1, sliced(at, natural_view(states, {steps, symbolic_batch, width}), 0, steps - 1, steps));
  return natural_view(states, {steps, 1, symbolic_batch, width});
}

dimension_list lstm_shape(const shape_context& at) {
  at.require_rank(2);
  const auto width = at.number("hidden_size");
  at.require_operand(0, {1, 4 * width, at.input()[1]});
  at.require_operand(1, {1, 4 * width, width});
  at.require_operand(2, {1, 8 * width});
  return {at.input()[0], width};
}

/// The range that PyTorch uses.
initial_values initial_lstm(const operation& op, std::size_t /*slot*/,
                            const dimension_list& /*size*/) {
  return {.limit = 1 / std::sqrt(static_cast<double>(op.integer("hidden_size")))};
}

/// ONNX Runtime's LSTM takes time as the first axis.
std::string write_lstm(graph_writer& out, const operation& op, const name_list& inputs) {
  const attribute_map swap{{"perm", integer_list{1, 0, 2}}};
  auto time_first = inputs;
  time_first[0] = out.node("Transpose", {inputs[0]}, swap);
  const auto states = out.node(op.type, time_first, op.attributes);
  return out.node("Transpose", {out.node("Squeeze", {states, out.integers({1})})}, swap);
}

}  // namespace

operator_list lstm_operators() {
  return {
      {.type = "LSTM",
       .translate = translate_lstm,
       .shape = lstm_shape,
       .compile = compile_lstm,
       .write = write_lstm,
       .kind = layer_kind::recurrent,
       .initialise = initial_lstm,
       .any_length = true},
  };
}

}  // namespace covey::operators
