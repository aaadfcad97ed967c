#include "core/data/stored_data.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace covey {
namespace {

// Exactly pixel / 255, which a product with the reciprocal is not.
constexpr auto intensities = [] {
  std::array<float, 256> table{};
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = static_cast<float>(i) / 255;
  return table;
}();

}  // namespace

sample_reader pixel_reader(shared_store store, std::uint64_t offset, std::uint64_t stride) {
  return [store = std::move(store), offset, stride](std::size_t index, std::span<float> out) {
    std::array<std::uint8_t, 16384> chunk;
    for (std::size_t done = 0; done < out.size(); done += chunk.size()) {
      const auto pixels = std::span(chunk).first(std::min(chunk.size(), out.size() - done));
      store->read(offset + index * stride + done, std::as_writable_bytes(pixels));
      std::ranges::transform(pixels, &out[done], [](auto pixel) { return intensities[pixel]; });
    }
  };
}

sample_reader float_reader(shared_store store, std::uint64_t stride) {
  return [store = std::move(store), stride](std::size_t index, std::span<float> out) {
    store->read(index * stride * sizeof(float), std::as_writable_bytes(out));
  };
}

void transpose(std::span<float> values, std::size_t rows) {
  thread_local std::vector<float> copy;
  copy.assign(values.begin(), values.end());
  const auto columns = values.size() / rows;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column) {
      values[column * rows + row] = copy[row * columns + column];
    }
  }
}

void byte_spool::append(std::span<const std::byte> bytes) {
  held_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (held_.size() > limit_) spill();
}

shared_store byte_spool::finish() {
  if (!file_) return bytes_in_memory(std::move(held_));
  spill();
  return file_;
}

void byte_spool::spill() {
  if (!file_) file_ = std::make_shared<file_store>();
  file_->append(std::as_bytes(std::span(held_)));
  held_.clear();
}

}  // namespace covey
