// Each pass finishes a block of channels before it starts the next, so that it finds them in the
// cache when it reads them again. The ReLU or clip that follows is part of the same loops.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "core/error.hpp"
#include "core/operators/operators.hpp"

namespace covey::operators {
namespace {

/// One block of channels of a part of the input. Offsets count vectors.
template <class Vector>
struct channel_group {
  std::size_t samples, pixels;
  std::size_t in_part, part_step;    ///< Its start in the part, and that of each further sample.
  std::size_t in_whole, whole_step;  ///< The same in the output, which has every part.
  extent channels;  ///< In the output. Fewer than a vector holds in a padded block.

  /// Calls `visit(in_part, in_whole)`.
  void for_each(auto visit) const {
    for (std::size_t sample = 0; sample < samples; ++sample)
      for (std::size_t at = 0; at < pixels; ++at)
        visit(in_part + sample * part_step + at, in_whole + sample * whole_step + at);
  }

  /// Adds up the pairs `terms(in_part, in_whole)`, a sample at a time to keep rounding small.
  std::array<Vector, 2> sums(auto terms) const {
    std::array<Vector, 2> total{};
    for (std::size_t sample = 0; sample < samples; ++sample) {
      Vector first{}, second{};
      for (std::size_t at = 0; at < pixels; ++at) {
        const auto pair =
            terms(in_part + sample * part_step + at, in_whole + sample * whole_step + at);
        first += pair[0];
        second += pair[1];
      }
      total[0] += first;
      total[1] += second;
    }
    return total;
  }

  Vector load(const float* by_channel) const {
    Vector values{};
    for (std::size_t i = 0; i < channels.size; ++i) values[i] = by_channel[channels.offset + i];
    return values;
  }

  void store(const Vector& values, float* by_channel) const {
    for (std::size_t i = 0; i < channels.size; ++i) by_channel[channels.offset + i] = values[i];
  }
};

/// The normalisation of one part of the input.
template <class Vector>
struct normaliser {
  static constexpr std::size_t block = sizeof(Vector) / sizeof(float);

  std::size_t samples, pixels;
  extent channels;  ///< In the output.
  std::size_t all_channels;
  float epsilon, momentum;
  value_range limits;
  bool updates_statistics;  ///< Its statistics are not frozen.

  static std::size_t groups_for(std::size_t count) { return (count + block - 1) / block; }
  std::size_t groups() const { return groups_for(channels.size); }
  float count() const { return static_cast<float>(samples * pixels); }

  channel_group<Vector> group(std::size_t index) const {
    return {samples,
            pixels,
            index * pixels,
            groups() * pixels,
            (index + channels.offset / block) * pixels,
            groups_for(all_channels) * pixels,
            {channels.offset + index * block, std::min(block, channels.size - index * block)}};
  }

  static Vector clamp(value_range range, const Vector& values) {
    return by_halves([=](lanes x) { return range.clamp(x); }, values);
  }

  /// The mean and the variance. The second pass also corrects the first one's rounding.
  std::array<Vector, 2> moments(const channel_group<Vector>& some, const Vector* x) const {
    const Vector rough = some.sums([&](auto in, auto) {
      return std::array{x[in], Vector{}};
    })[0] / count();
    const auto [sum, squares] = some.sums([&](auto in, auto) {
      const Vector deviation = x[in] - rough;
      return std::array{deviation, deviation * deviation};
    });
    const Vector error = sum / count();
    return {rough + error, clamp({.low = 0}, squares / count() - error * error)};
  }

  /// Leaves the mean and the inverse deviation in `used`.
  void forward(const channel_group<Vector>& some, bool training, const Vector* x,
               const float* scale, const float* bias, float* means, float* variances, Vector* used,
               Vector* y) const {
    Vector mean = some.load(means), variance = some.load(variances);
    if (training && updates_statistics) {
      const auto seen = moments(some, x);
      const Vector unbiased = seen[1] * (count() / (count() - 1));
      some.store(momentum * mean + (1 - momentum) * seen[0], means);
      some.store(momentum * variance + (1 - momentum) * unbiased, variances);
      mean = seen[0];
      variance = seen[1];
    }
    Vector inverse{};
    for (std::size_t i = 0; i < some.channels.size; ++i)
      inverse[i] = 1 / std::sqrt(variance[i] + epsilon);
    used[0] = mean;
    used[1] = inverse;
    const Vector gain = some.load(scale) * inverse, shift = some.load(bias);
    some.for_each([=, range = limits](auto in, auto out) {
      y[out] = clamp(range, (x[in] - mean) * gain + shift);
    });
  }

  /// `dx` may be null.
  void backward(const channel_group<Vector>& some, const Vector* x, const float* scale,
                const float* bias, const Vector* used, const Vector* dy, float* dscale,
                float* dbias, Vector* dx) const {
    const Vector mean = used[0], inverse = used[1];
    const Vector gain = some.load(scale) * inverse, shift = some.load(bias);
    const auto unclamped = [=, range = limits](auto in, auto out) {
      return by_halves([=](lanes y, lanes slope) { return range.pass(y, slope); },
                       (x[in] - mean) * gain + shift, dy[out]);
    };
    const auto [sum, moment] = some.sums([&](auto in, auto out) {
      const Vector gradient = unclamped(in, out);
      return std::array{gradient, gradient * (x[in] - mean)};
    });
    some.store(moment * inverse, dscale);
    some.store(sum, dbias);
    if (dx == nullptr) return;
    const float share = updates_statistics ? 1 / count() : 0;
    const Vector offset = sum * share, slope = moment * inverse * inverse * share;
    some.for_each([=](auto in, auto out) {
      dx[in] = (unclamped(in, out) - offset - (x[in] - mean) * slope) * gain;
    });
  }
};

/// Values of any rank as images in blocks of channels.
array as_blocked(workspace& space, const array& values, std::size_t block) {
  const auto extents = values.extents();
  if (extents.size() == 4) return space.convert(values, blocked_layout(extents, block));
  const auto rest = static_cast<std::int64_t>(volume(extents)) / extents[0] / extents[1];
  return as_blocked(space, space.reshape(values, {extents[0], extents[1], rest, 1}), block);
}

array with_extents(workspace& space, const array& images, const dims& extents) {
  return extents.size() == 4 ? images : space.reshape(images, extents);
}

template <class Vector>
struct part {
  normaliser<Vector> loops;
  array input, used;
};

template <class Vector>
void add_forward(const kernel_context& at, const part<Vector>& one, const array& output) {
  const auto loop = [loops = one.loops, &mode = at.mode](extent some, float* x, const float* scale,
                                                         const float* bias, float* means,
                                                         float* variances, float* used, float* y) {
    for (auto index = some.offset; index < some.end(); ++index)
      loops.forward(loops.group(index), mode.training, as_lanes<Vector>(x), scale, bias, means,
                    variances, as_lanes<Vector>(used) + 2 * index, as_lanes<Vector>(y));
  };
  at.space.add_loop<Vector>(one.loops.groups(), loop, one.input, at.parameter(0), at.parameter(1),
                            at.parameter(2), at.parameter(3), one.used, output);
}

template <class Vector>
void add_backward(const kernel_context& at, const part<Vector>& one, const array& gradient,
                  const array& result) {
  const auto loop = [loops = one.loops](extent some, float* x, const float* scale,
                                        const float* bias, float* used, float* dy, float* dscale,
                                        float* dbias, float* dx) {
    for (auto index = some.offset; index < some.end(); ++index)
      loops.backward(loops.group(index), as_lanes<Vector>(x), scale, bias,
                     as_lanes<Vector>(used) + 2 * index, as_lanes<Vector>(dy), dscale, dbias,
                     as_lanes<Vector>(dx));
  };
  at.space.add_loop<Vector>(one.loops.groups(), loop, one.input, at.parameter(0), at.parameter(1),
                            one.used, gradient, at.gradient(0), at.gradient(1), result);
}

/// Several inputs are the parts of a concatenation of channels.
template <class Vector>
kernel compile_in_blocks(const kernel_context& at) {
  auto& space = at.space;
  constexpr auto block = normaliser<Vector>::block;
  const std::size_t samples = at.output_extents[0], channels = at.output_extents[1];
  normaliser<Vector> loops{.samples = samples,
                           .pixels = volume(at.output_extents) / samples / channels,
                           .all_channels = channels,
                           .epsilon = at.op.get<float>("epsilon"),
                           .momentum = at.op.get<float>("momentum"),
                           .limits = at.limits,
                           .updates_statistics = at.parameters[2].kept == storage::statistic};
  if (at.for_training && loops.updates_statistics && samples * loops.pixels == 1)
    throw input_error(
        "batch normalisation \"{}\" would see one value in each channel; use a larger batch",
        at.op.name);

  std::vector<part<Vector>> parts;
  for (const auto& input : at.inputs) {
    loops.channels = {loops.channels.end(), static_cast<std::size_t>(input.value.extents()[1])};
    parts.push_back(
        {loops, as_blocked(space, input.value, block), space.allocate(2 * loops.groups() * block)});
  }
  const auto output = parts.size() == 1 ? space.allocate_over(parts.front().input)
                                        : space.allocate(blocked_layout(at.output_extents, block));
  for (const auto& one : parts) add_forward(at, one, output);

  const auto backward = [parts, &at, &space](const array& gradient) {
    const auto dy = as_blocked(space, gradient, block);
    input_gradients found;
    for (const auto& one : parts) {
      const auto& [value, wanted] = at.inputs[found.size()];
      array dx;
      if (wanted)
        dx = parts.size() == 1 ? space.allocate_over(dy) : space.allocate(one.input.layout);
      add_backward(at, one, dy, dx);
      found.push_back(wanted ? with_extents(space, dx, value.extents()) : dx);
    }
    return found;
  };
  return {with_extents(space, output, at.output_extents), backward};
}

kernel compile_batch_normalisation(const kernel_context& at) {
  const bool doubled = has_avx512() && channel_block(at.inputs.back().value.layout) > lane_count;
  return doubled ? compile_in_blocks<double_lanes>(at) : compile_in_blocks<lanes>(at);
}

/// It is trained even if the node is marked as not training, since PyTorch exports it that way.
value translate_batch_normalisation(const node_context& at) {
  const auto input = batch_first(at);
  constexpr float usual_momentum = 0.9F;
  auto momentum = at.op.get("momentum", usual_momentum);
  // PyTorch exports its cumulative average like this, which would never change the statistics.
  if (momentum >= 1) {
    at.state.made.warnings.push_back(
        fmt::format("node \"{}\" has a momentum of {}; its statistics are averaged with {}",
                    at.op.name, momentum, usual_momentum));
    momentum = usual_momentum;
  }
  return apply_unary(at, input, at.op.type,
                     {{"epsilon", at.op.get("epsilon", 1e-5F)}, {"momentum", momentum}},
                     {add_vector(at, 1), add_vector(at, 2), add_vector(at, 3, storage::statistic),
                      add_vector(at, 4, storage::statistic)});
}

dimension_list batch_normalisation_shape(const shape_context& at) {
  for (const std::size_t slot : {0, 1, 2, 3}) at.require_operand(slot, {at.input().front()});
  return at.input();
}

/// The scale and the running variance start at one.
initial_values initial_normalisation(const operation& /*op*/, std::size_t slot,
                                     const dimension_list& /*size*/) {
  return {.fill = slot == 0 || slot == 3 ? 1.0F : 0.0F};
}

}  // namespace

operator_list batch_normalisation_operators() {
  return {
      {.type = "BatchNormalization",
       .translate = translate_batch_normalisation,
       .shape = batch_normalisation_shape,
       .compile = compile_batch_normalisation,
       .initialise = initial_normalisation,
       .fuses_neighbours = true},
  };
}

}  // namespace covey::operators
