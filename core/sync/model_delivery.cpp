#include "core/sync/model_delivery.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/error.hpp"
#include "core/sync/protocol.hpp"

namespace covey {

std::vector<file_run> runs_of_file(const model_request& model) {
  std::vector<file_run> runs;
  if (!model.file) return runs;
  for (auto left = std::as_bytes(std::span(*model.file)); !left.empty();) {
    const auto some = left.first(std::min(max_blocks_bytes, left.size()));
    runs.push_back({{packed_block{.bytes = some, .owner = model.file}}});
    left = left.subspan(some.size());
  }
  return runs;
}

std::optional<model_assignment> model_delivery::put(model_assignment order) {
  if (std::exchange(ordered_, true)) throw protocol_error("a second model came");
  if (order.file_bytes == 0) return order;
  if (order.file_bytes > std::numeric_limits<int>::max()) {
    throw protocol_error("a model's file claims {} bytes", order.file_bytes);
  }
  file_.reserve(order.file_bytes);
  order_ = std::move(order);
  return std::nullopt;
}

std::optional<model_assignment> model_delivery::put(const file_run& run) {
  if (!order_) throw protocol_error("part of a model's file came out of turn");
  for (const auto& block : run.blocks) {
    if (block.bytes.size() > order_->file_bytes - file_.size()) {
      throw protocol_error("a model's file goes on too long");
    }
    file_.append(reinterpret_cast<const char*>(block.bytes.data()), block.bytes.size());
  }
  if (file_.size() < order_->file_bytes) return std::nullopt;
  order_->model.file = std::make_shared<const std::string>(std::exchange(file_, {}));
  return std::exchange(order_, std::nullopt);
}

}  // namespace covey
