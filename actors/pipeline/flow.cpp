#include "actors/pipeline/flow.hpp"

#include <utility>

namespace covey {

void flow::deploy(const pipeline_plan& plan, const plan_answer& answer,
                  const std::set<std::uint32_t>& stations) {
  pause();
  files_.clear();
  if (probe_) files_.offer(*probe_);
  for (const auto& file : answer.files) files_.offer(file);
  tensors_.begin(generation_ = answer.generation);
  prepare(plan, answer.orders[hub]);
  for (const auto station : stations) {
    if (station >= answer.orders.size()) continue;
    loading_.insert(station);
    send(nodes_.worker(station).connection, answer.orders[station]);
  }
}

void flow::pause() {
  running_ = false;
  loading_.clear();
  on_pause();
}

void flow::stop_awaiting(std::uint32_t station) {
  if (loading_.erase(station) == 0 || !loading_.empty()) return;
  running_ = true;
  begin();
  observer_.running();
}

void flow::on(cluster_node& from, stages_loaded loaded) {
  if (loaded.generation == generation_) stop_awaiting(from.index);
}

void flow::on(cluster_node& /*from*/, tensor_part& part) {
  if (part.to == hub) {
    if (const auto whole = tensors_.add(part)) on_output(*whole, now());
  } else if (part.to <= nodes_.workers().size() && part.label.generation == generation_) {
    const auto& to = nodes_.worker(part.to).connection;
    send(to, std::move(part));
  }
}

tensor_sender flow::sender_from_hub() const {
  std::vector<link> links(1);
  for (const auto& station : nodes_.workers()) links.push_back(station.connection);
  return make_tensor_sender(hub, std::move(links), here_);
}

}  // namespace covey
