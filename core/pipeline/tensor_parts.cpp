#include "core/pipeline/tensor_parts.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace covey {
namespace {

constexpr std::uint64_t max_tensor_bytes = std::uint64_t{4} << 30;

}  // namespace

std::vector<tensor_part> cut_into_parts(std::uint32_t to, const labelled_tensor& tensor) {
  const auto& [type, shape, bytes, owner] = tensor.value;
  std::vector<tensor_part> parts;
  std::size_t offset = 0;
  do {
    const auto some = bytes.subspan(offset, std::min(max_part_bytes, bytes.size() - offset));
    parts.push_back({to, tensor.label, type, shape, offset, {some, owner}});
    offset += some.size();
  } while (offset < bytes.size());
  return parts;
}

void tensor_assembler::begin(std::uint32_t generation) {
  generation_ = generation;
  partials_.clear();
}

std::optional<labelled_tensor> tensor_assembler::add(const tensor_part& part) {
  if (part.label.generation != generation_) return std::nullopt;
  const auto size = byte_count(part.type, part.shape);
  if (size > max_tensor_bytes) {
    throw protocol_error("a tensor of {} is too large to send", describe(part.type, part.shape));
  }
  const std::pair key(part.label.item, part.label.tensor);
  auto& whole = partials_[key];
  if (part.offset == 0) whole = {std::make_unique_for_overwrite<std::byte[]>(size), size};
  if (whole.size != size || part.offset != whole.filled ||
      part.bytes.view.size() > size - whole.filled) {
    throw protocol_error("a part of tensor {} has {} bytes at {} of {}, but {} of {} have arrived",
                         part.label.tensor, part.bytes.view.size(), part.offset, size, whole.filled,
                         whole.size);
  }
  std::ranges::copy(part.bytes.view, whole.bytes.get() + whole.filled);
  whole.filled += part.bytes.view.size();
  if (whole.filled < size) return std::nullopt;
  labelled_tensor done{part.label, {part.type, part.shape, {whole.bytes.get(), size}, whole.bytes}};
  partials_.erase(key);
  return done;
}

}  // namespace covey
