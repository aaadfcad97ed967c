// The gradients of a depthwise convolution's parameters. oneDNN has vector code for them up to 3x3
// windows; beyond that it multiplies matrices of one row, a channel at a time.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/operators/convolution.hpp"

namespace covey::operators {
namespace {

/// Along the height or the width: the outputs at which one tap lies on the input, and the input
/// under it at the first of them.
struct tap_range {
  extent outputs;
  std::size_t first_input;
};

struct depthwise_axis : window_axis {
  depthwise_axis(const kernel_context& at, std::size_t axis) : window_axis(at, axis) {
    // How many outputs have the tap before a place in the padded input.
    const auto before = [&](std::int64_t place, std::int64_t offset) -> std::size_t {
      return std::min(outputs, (std::max(place, offset) - offset + stride - 1) / stride);
    };
    for (std::int64_t offset = 0; offset < window * dilation; offset += dilation) {
      const auto first = before(pad_before, offset);
      taps.push_back({{first, before(pad_before + inputs, offset) - first},
                      first * stride + offset - pad_before});
    }
  }

  std::vector<tap_range> taps;
};

struct depthwise_planes {
  depthwise_axis down, across;

  std::size_t taps() const { return down.taps.size() * across.taps.size(); }

  /// Adds one sample's share to a sum for each tap, and to one more for the bias.
  void accumulate(std::size_t plane, const lanes* x, const lanes* dy, lanes* sums) const {
    x += plane * down.inputs * across.inputs;
    dy += plane * down.outputs * across.outputs;
    for (const auto& rows : down.taps)
      for (const auto& columns : across.taps) {
        lanes total{};
        for (std::size_t row = 0; row < rows.outputs.size && columns.outputs.size > 0; ++row) {
          const lanes* in =
              x + (rows.first_input + row * down.stride) * across.inputs + columns.first_input;
          const lanes* out =
              dy + (rows.outputs.offset + row) * across.outputs + columns.outputs.offset;
          lanes along{};
          for (std::size_t i = 0; i < columns.outputs.size; ++i)
            along += in[i * across.stride] * out[i];
          total += along;
        }
        *sums++ += total;
      }
    *sums += std::reduce(dy, dy + down.outputs * across.outputs, lanes{});
  }
};

}  // namespace

bool is_depthwise(const kernel_context& at) {
  const auto groups = at.op.integer("group");
  return groups > 1 && groups == at.input().extents()[1] && groups == at.output_extents[1];
}

void add_depthwise_gradients(const kernel_context& at, const array& input, const array& gradient) {
  auto& space = at.space;
  const depthwise_planes planes{{at, 0}, {at, 1}};
  const std::size_t samples = at.output_extents[0], channels = at.output_extents[1];
  const auto blocks = (channels + lane_count - 1) / lane_count, taps = planes.taps();
  const auto loop = [=](extent part, float* x, float* dy, float* all_sums, float* dw, float* db) {
    for (auto block = part.offset; block < part.end(); ++block) {
      lanes* sums = as_lanes(all_sums) + block * (taps + 1);
      std::fill_n(sums, taps + 1, lanes{});
      for (std::size_t sample = 0; sample < samples; ++sample)
        planes.accumulate(sample * blocks + block, as_lanes(x), as_lanes(dy), sums);
      const auto first = block * lane_count;
      for (std::size_t lane = 0; lane < std::min(lane_count, channels - first); ++lane) {
        for (std::size_t tap = 0; tap < taps; ++tap)
          dw[(first + lane) * taps + tap] = sums[tap][lane];
        if (db != nullptr) db[first + lane] = sums[taps][lane];
      }
    }
  };
  const auto blocked = [&](const array& images) {
    return space.convert(images, blocked_layout(images.extents(), lane_count));
  };
  space.add_loop(blocks, loop, blocked(input), blocked(gradient),
                 space.allocate(blocks * (taps + 1) * lane_count), at.gradient(0), at.gradient(1));
}

}  // namespace covey::operators
