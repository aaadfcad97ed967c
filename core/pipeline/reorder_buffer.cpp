#include "core/pipeline/reorder_buffer.hpp"

#include <algorithm>
#include <utility>

namespace covey {

void reorder_buffer::begin(admission_rules rules) {
  rules_ = std::move(rules);
  open_ = true;
  next_ = oldest_;
  loads_.assign(rules_.lane_rates.size(), 0);
  for (auto& item : entries_) item.lane.reset();
}

void reorder_buffer::close() {
  const auto unread = std::ranges::find_if(entries_, [](const entry& item) { return !item.facts; });
  on(input_end{oldest_ + (unread - entries_.begin())});
}

std::vector<admission> reorder_buffer::admit() {
  std::vector<admission> admitted;
  const auto end = end_.value_or(UINT64_MAX);
  std::size_t room = 0;  // In the last admission's bundle.
  for (next_ = std::max(next_, oldest_); open_ && next_ < end; ++next_) {
    if (room == 0 && next_ + rules_.bundle > oldest_ + rules_.window) break;
    if (next_ == oldest_ + entries_.size()) entries_.emplace_back();
    auto& item = entries_[next_ - oldest_];
    if (item.done) {
      room = 0;
      continue;
    }
    if (room == 0) {
      admitted.push_back({rules_.generation, next_, least_loaded_lane(), oldest_});
      room = rules_.bundle;
    } else {
      ++admitted.back().more;
    }
    --room;
    item.outputs.assign(rules_.outputs.size(), std::nullopt);
    item.lane = admitted.back().lane;
    ++loads_[admitted.back().lane];
  }
  return admitted;
}

void reorder_buffer::on(item_notice notice, instant time) {
  auto* item = find(notice.item);
  if (item == nullptr) return;
  if (!notice.facts.error.empty()) mark_done(*item);
  item->facts = std::move(notice.facts);
  item->began = time;
}

void reorder_buffer::on(const input_end& end) {
  end_ = std::min(end.items, end_.value_or(end.items));
}

void reorder_buffer::on(const labelled_tensor& output, instant time) {
  auto* item = in_flight(output.label.generation, output.label.item);
  if (item == nullptr) return;
  for (std::size_t at = 0; at < rules_.outputs.size(); ++at) {
    if (rules_.outputs[at] == output.label.tensor) item->outputs[at] = output.value;
  }
  item->ended = time;
  if (std::ranges::all_of(item->outputs, [](auto& value) { return !!value; })) mark_done(*item);
}

void reorder_buffer::on(const item_failure& failure) {
  if (auto* item = in_flight(failure.generation, failure.item)) {
    item->failure = failure.reason;
    mark_done(*item);
  }
}

std::optional<item_result> reorder_buffer::take() {
  if (finished() || entries_.empty()) return std::nullopt;
  auto& item = entries_.front();
  if (!item.done || !item.facts) return std::nullopt;
  item_result result{std::move(*item.facts)};
  if (!item.was_sample) result.latency = std::max(item.ended - item.began, seconds());
  if (result.facts.error.empty()) result.facts.error = item.failure;
  for (auto& value : item.outputs) {
    if (value && result.facts.error.empty()) result.outputs.push_back(std::move(*value));
  }
  entries_.pop_front();
  ++oldest_;
  return result;
}

std::optional<std::vector<tensor_value>> reorder_buffer::take_sample() {
  if (entries_.empty() || !entries_.front().done || first_is_unreadable()) return std::nullopt;
  pause();
  entries_.front().done = false;
  entries_.front().was_sample = true;
  std::vector<tensor_value> outputs;
  for (auto& value : entries_.front().outputs) outputs.push_back(value.value_or(tensor_value{}));
  return outputs;
}

void reorder_buffer::refuse_sample(std::string reason) {
  entries_.front().failure = std::move(reason);
  entries_.front().done = open_ = true;
}

bool reorder_buffer::first_is_unreadable() const {
  if (entries_.empty()) return false;
  if (!entries_.front().failure.empty()) return true;
  const auto& facts = entries_.front().facts;
  return facts && !facts->error.empty();
}

reorder_buffer::entry* reorder_buffer::find(std::uint64_t item) {
  return item >= oldest_ && item - oldest_ < entries_.size() ? &entries_[item - oldest_] : nullptr;
}

reorder_buffer::entry* reorder_buffer::in_flight(std::uint32_t generation, std::uint64_t item) {
  auto* found = open_ && generation == rules_.generation ? find(item) : nullptr;
  return found != nullptr && found->lane ? found : nullptr;
}

void reorder_buffer::mark_done(entry& item) {
  item.done = true;
  if (const auto lane = std::exchange(item.lane, std::nullopt)) --loads_[*lane];
}

std::uint32_t reorder_buffer::least_loaded_lane() const {
  const auto wait = [&](std::uint32_t lane) {
    return static_cast<double>(loads_[lane] + 1) / rules_.lane_rates[lane];
  };
  std::uint32_t best = 0;
  for (std::uint32_t lane = 1; lane < loads_.size(); ++lane) {
    if (wait(lane) < wait(best)) best = lane;
  }
  return best;
}

}  // namespace covey
