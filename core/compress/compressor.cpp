#include "core/compress/compressor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "core/compress/method.hpp"

namespace covey {
namespace {

/// In the order of `compressor_kind`, after `none`.
constexpr std::array methods{
    choose_adacomp,
    choose_local_selection,
    choose_dryden,
    choose_ternary,
};

}  // namespace

compressor::compressor(const compression_settings& settings) : settings_(settings) {
  if (settings.kind == compressor_kind::none || settings.convolution_bin == 0 ||
      settings.dense_bin == 0 || !(settings.share > 0 && settings.share <= 1)) {
    throw std::invalid_argument(
        fmt::format("a compressor needs a method, bins and a share in (0, 1], but has method {}, "
                    "bins of {} and {}, and share {}",
                    static_cast<int>(settings.kind), settings.convolution_bin, settings.dense_bin,
                    settings.share));
  }
}

packed_block compressor::pack(std::uint32_t index, layer_kind kind, std::span<const float> update,
                              std::span<const float> residue, std::span<float> next_residue) {
  if (update.empty() || residue.size() != update.size() || next_residue.size() != update.size()) {
    throw std::invalid_argument(
        fmt::format("block {} has an update of {} entries, and residues of {} and {}", index,
                    update.size(), residue.size(), next_residue.size()));
  }
  const auto share = std::round(settings_.share * static_cast<double>(update.size()));
  const method_input block{
      .update = update,
      .residue = residue,
      .sum = next_residue,
      .bin = kind == layer_kind::dense || kind == layer_kind::recurrent ? settings_.dense_bin
                                                                        : settings_.convolution_bin,
      .entries_to_send = std::max<std::size_t>(1, static_cast<std::size_t>(share)),
  };
  const auto sent = methods.at(static_cast<std::size_t>(settings_.kind) - 1)(block, selector_);
  auto packed = encode_signs(index, sent, next_residue);
  const std::array values{sent.positive, -sent.negative};
  for (const auto i : sent.positions) next_residue[i] -= values[std::signbit(next_residue[i])];
  return packed;
}

}  // namespace covey
