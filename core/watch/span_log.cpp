#include "core/watch/span_log.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace covey {
namespace {

/// A request names the round that was last committed, and a few more may pass before it arrives.
constexpr std::uint64_t rounds_kept = 8;

constexpr std::size_t most_list_bytes = 640 << 10;
constexpr std::size_t most_planned = 4000;

/// An upper bound on a span's size in a message.
std::size_t bytes_of(const timed_span& span) { return 72 + span.peer.size(); }

}  // namespace

void span_log::trace(const timed_span& span) {
  if (!tracing_) return;
  const std::scoped_lock lock(mutex_);
  if (traced_bytes_ + bytes_of(span) > most_list_bytes) {
    ++dropped_;
    return;
  }
  traced_bytes_ += bytes_of(traced_.emplace_back(span));
}

void span_log::keep(const timed_span& span) {
  trace(span);
  const std::scoped_lock lock(mutex_);
  kept_bytes_ += bytes_of(kept_.emplace_back(span));
  while (!kept_.empty() &&
         (kept_.front().round + rounds_kept < span.round || kept_bytes_ > most_list_bytes)) {
    kept_bytes_ -= bytes_of(kept_.front());
    kept_.pop_front();
  }
}

void span_log::set_planned(std::vector<timed_span> spans) {
  if (spans.size() > most_planned) spans.clear();
  const std::scoped_lock lock(mutex_);
  planned_ = std::move(spans);
}

void span_log::answer(const inspection_request& request, node_report& report) {
  if (request.trace) tracing_ = true;
  const std::scoped_lock lock(mutex_);
  report.trace = std::exchange(traced_, {});
  report.dropped_spans = std::exchange(dropped_, 0);
  traced_bytes_ = 0;
  if (!request.round) return;
  report.planned = planned_;
  std::ranges::copy_if(kept_, std::back_inserter(report.round_spans),
                       [&](const auto& span) { return span.round == *request.round; });
}

}  // namespace covey
