#include "actors/net/transfer_timer.hpp"

namespace covey {
namespace {

transfer_stamp* stamp_in(message& content) {
  if (auto* update = std::get_if<update_blocks>(&content)) return &update->stamp;
  auto* model = std::get_if<model_blocks>(&content);
  return model != nullptr ? &model->stamp : nullptr;
}

tensor_part* tensor_in(message& content) {
  auto* inner = std::get_if<pipeline_message>(&content);
  return inner != nullptr ? std::get_if<tensor_part>(inner) : nullptr;
}

}  // namespace

void transfer_timer::stamp(message& outgoing, instant queued) const {
  if (auto* stamp = stamp_in(outgoing)) {
    meter->note_handover(now() - queued);
    *stamp = {stamp->queued == instant() ? queued : stamp->queued, meter->sample().pulled};
  }
  if (auto* part = tensor_in(outgoing)) part->queued = queued;
}

void transfer_timer::time(message& incoming, std::size_t bytes, instant arrived,
                          seconds latency) const {
  const auto* stamp = stamp_in(incoming);
  const auto* part = tensor_in(incoming);
  if (stamp == nullptr && part == nullptr) return;
  const auto began =
      meter->note_transfer(stamp ? *stamp : transfer_stamp{part->queued}, bytes, arrived);
  if (!spans) return;
  timed_span span{.kind = span_kind::tensor,
                  .begin = began + latency,
                  .end = arrived + latency,
                  .bytes = bytes,
                  .peer = peer};
  if (part != nullptr) {
    span.step = part->label.item;
    return spans->trace(span);
  }
  const auto* update = std::get_if<update_blocks>(&incoming);
  span.kind = update != nullptr ? span_kind::push : span_kind::pull;
  span.round = update != nullptr ? update->round.number : std::get<model_blocks>(incoming).round;
  spans->keep(span);
}

}  // namespace covey
