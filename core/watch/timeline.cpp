#include "core/watch/timeline.hpp"

#include <algorithm>
#include <iterator>

namespace covey {
namespace {

using span_list = std::vector<timed_span>;

void start_at(instant time, span_list& spans) {
  const auto shift = time - std::ranges::min(spans, {}, &timed_span::begin).begin;
  for (auto& span : spans) {
    span.begin += shift;
    span.end += shift;
  }
}

instant end_of(const span_list& spans) { return std::ranges::max(spans, {}, &timed_span::end).end; }

}  // namespace

span_list measured_exchange(const cluster_report& cluster, const node_report& worker) {
  std::uint64_t first_step = UINT64_MAX;
  std::uint64_t last_step = 0;
  for (const auto& span : worker.round_spans) {
    if (span.kind == span_kind::forward) first_step = std::min(first_step, span.step);
    if (span.kind == span_kind::backward) last_step = std::max(last_step, span.step);
  }
  const auto beginnings = std::ranges::count_if(worker.round_spans, [&](const auto& span) {
    return span.kind == span_kind::forward && span.step == first_step && span.first_layer == 0;
  });
  if (first_step > last_step || beginnings > 1) return {};

  span_list down;
  span_list up;
  for (const auto& span : worker.round_spans) {
    if (span.kind == span_kind::pull ||
        (span.kind == span_kind::forward && span.step == first_step))
      down.push_back(span);
    if (span.kind == span_kind::backward && span.step == last_step) up.push_back(span);
  }
  for (const auto& node : cluster) {
    std::ranges::copy_if(node.round_spans, std::back_inserter(up), [&](const auto& span) {
      return span.kind == span_kind::push && span.peer == worker.name;
    });
  }
  start_at({}, down);
  start_at(end_of(down), up);
  down.insert(down.end(), up.begin(), up.end());
  return down;
}

span_list coarsened(span_list spans, std::size_t columns) {
  if (spans.empty()) return {};
  const auto column = end_of(spans).time_since_epoch() / static_cast<double>(columns);
  std::ranges::sort(spans, {}, [](const auto& span) { return std::pair(span.kind, span.begin); });
  span_list joined;
  for (auto& span : spans) {
    auto* last = joined.empty() || joined.back().kind != span.kind ? nullptr : &joined.back();
    if (last == nullptr || span.begin > last->end + column ||
        span.begin > last->begin + column * 3) {
      joined.push_back(std::move(span));
      continue;
    }
    last->end = std::max(last->end, span.end);
    last->first_layer = std::min(last->first_layer, span.first_layer);
    last->last_layer = std::max(last->last_layer, span.last_layer);
    last->bytes += span.bytes;
  }
  return joined;
}

}  // namespace covey
