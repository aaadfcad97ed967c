#include "core/generate/layer_cache.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <cerrno>

#include "core/error.hpp"

namespace covey {
namespace {

constexpr std::size_t token_axis = 2;

std::shared_ptr<std::byte> untouched_pages(std::size_t bytes) {
  auto* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    throw fmt::system_error(
        errno, "cannot reserve {} bytes for a layer's cache; lower generate.context", bytes);
  // A huge page would hold the unused end of each head too.
  madvise(start, bytes, MADV_NOHUGEPAGE);
  return {static_cast<std::byte*>(start), [bytes](std::byte* pages) { munmap(pages, bytes); }};
}

}  // namespace

layer_cache::layer_cache(element_type type, std::int64_t heads, std::int64_t head_size,
                         const cache_settings& settings)
    : type_(type), slot_shape_{1, heads, settings.context, head_size} {
  if (settings.in_place) {
    buffer_ =
        untouched_pages(byte_count(type, {settings.slots, heads, settings.context, head_size}));
  } else {
    presents_.assign(settings.slots, owning(type, {1, heads, 0, head_size}, std::vector<char>()));
  }
}

tensor_value layer_cache::past(const decoder_step& step) const {
  if (!buffer_) return shortened(presents_[step.first_slot], step.starts.front());
  const auto slot_bytes = byte_count(type_, slot_shape_);
  auto shape = slot_shape_;
  shape[0] = step.rows();
  return {type_,
          shape,
          {buffer_.get() + step.first_slot * slot_bytes, step.rows() * slot_bytes},
          buffer_};
}

tensor_value layer_cache::shortened(const tensor_value& present, std::int64_t tokens) const {
  const auto held = present.shape.at(token_axis);
  if (held == tokens) return present;
  if (held < tokens)
    throw input_error("the model has kept {} of a sequence's {} tokens", held, tokens);
  const auto token_bytes = byte_count(type_, {slot_shape_.back()});
  std::vector<std::byte> bytes;
  for (std::size_t head = 0; head < present.bytes.size(); head += held * token_bytes) {
    const auto kept = present.bytes.subspan(head, tokens * token_bytes);
    bytes.insert(bytes.end(), kept.begin(), kept.end());
  }
  auto shape = present.shape;
  shape[token_axis] = tokens;
  return owning(type_, shape, std::move(bytes));
}

}  // namespace covey
