#include "core/engine/memory_plan.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <unordered_map>

namespace covey::engine {
namespace {

constexpr std::size_t floats_in_cache_line = 16;

/// The memory of one buffer, and of those that overwrite it in place.
struct allocation {
  std::size_t size, first_task, last_task;
  std::vector<buffer*> buffers;
  std::size_t offset = 0;
};

std::vector<allocation> allocations_of(std::deque<buffer>& buffers) {
  std::vector<allocation> all;
  std::unordered_map<const buffer*, std::size_t> shareable;
  for (auto& next : buffers) {
    if (!next.used || next.data != nullptr) continue;
    const auto size =
        (next.size + floats_in_cache_line - 1) / floats_in_cache_line * floats_in_cache_line;
    if (next.persistent) {
      all.push_back({size, 0, std::numeric_limits<std::size_t>::max(), {&next}});
      continue;
    }
    const auto ending = std::ranges::find_if(next.in_place_of, [&](const buffer* older) {
      return shareable.contains(older) && older->size == next.size &&
             older->last_task == next.first_task;
    });
    auto index = all.size();
    if (ending == next.in_place_of.end()) {
      all.push_back({size, next.first_task});
    } else {
      index = shareable.extract(*ending).mapped();
    }
    all[index].last_task = next.last_task;
    all[index].buffers.push_back(&next);
    shareable[&next] = index;
  }
  return all;
}

}  // namespace

/// Largest first, each into the lowest gap that holds it.
std::size_t plan_memory(std::deque<buffer>& buffers) {
  auto waiting = allocations_of(buffers);
  std::ranges::stable_sort(waiting, std::greater{}, &allocation::size);
  std::vector<const allocation*> by_offset;
  std::size_t total = 0;
  for (auto& next : waiting) {
    for (const auto* other : by_offset) {
      if (other->last_task < next.first_task || next.last_task < other->first_task) continue;
      if (next.offset + next.size <= other->offset) break;
      next.offset = std::max(next.offset, other->offset + other->size);
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, next.offset, {}, &allocation::offset),
                     &next);
    for (auto* member : next.buffers) member->offset = next.offset;
    total = std::max(total, next.offset + next.size);
  }
  return total;
}

}  // namespace covey::engine
