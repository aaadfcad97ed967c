#include "actors/pipeline/flow.hpp"

namespace covey {

flow::flow(const pipeline_job& job, membership& nodes, pipeline_observer& observer,
           parent_actor parent, tensor_receiver here)
    : job_(job), nodes_(nodes), observer_(observer), here_(std::move(here)) {
  if (!job.items) return;
  const auto say = [parent = std::move(parent)](pipeline_message news) {
    caf::anon_send(parent, upward{std::move(news)});
  };
  feeder_ =
      std::make_unique<feeder>(feeder::hooks{[items = job.items] { return items; }, say, say});
}

void flow::request_sample() {
  station_order first{.lanes = {{}}};
  for (std::uint32_t input = 0; input < job_.model->inputs().size(); ++input) {
    first.lanes.front().push_back({input, {hub}});
    rules_.outputs.push_back(input);
  }
  order(job_.source, first);
  items_.begin(rules_);
}

std::optional<std::vector<tensor_value>> flow::take_sample() { return items_.take_sample(); }

void flow::deploy(const pipeline_plan& plan, const std::vector<station_order>& orders,
                  const std::vector<offered_file>& files, const model_outline& model) {
  pause();
  files_.clear();
  for (const auto& file : files) files_.offer(file);
  tensors_.begin(orders[hub].generation);
  rules_ = {orders[hub].generation,
            plan.window,
            plan.lane_rates,
            {model.outputs.begin(), model.outputs.end()}};
  order(hub, orders[hub]);
  for (const auto* station : nodes_.connected()) {
    loading_.insert(station->index);
    order(station->index, orders[station->index]);
  }
}

void flow::order(std::uint32_t node, const station_order& part) {
  if (node != hub) return send(nodes_.worker(node).connection, part);
  if (!feeder_) return;
  std::vector<link> links(1);
  for (const auto& station : nodes_.workers()) links.push_back(station.connection);
  feeder_->follow(part, make_tensor_sender(hub, std::move(links), here_));
}

void flow::on(cluster_node& from, stages_loaded loaded) {
  if (loaded.generation != rules_.generation || loading_.erase(from.index) == 0) return;
  if (!loading_.empty()) return;
  items_.begin(rules_);
  observer_.running();
}

void flow::on(cluster_node& /*from*/, tensor_part& part) {
  if (part.to == hub) {
    if (const auto whole = tensors_.add(part)) on(*whole, now());
  } else if (part.to <= nodes_.workers().size() && part.label.generation == rules_.generation) {
    const auto& to = nodes_.worker(part.to).connection;
    send(to, std::move(part));
  }
}

void flow::on(const labelled_tensor& tensor, instant time) { items_.on(tensor, time); }

void flow::on(item_notice notice) { items_.on(std::move(notice), now()); }

void flow::on(const input_end& end) {
  input_failure_ = end.error;
  items_.on(end);
}

void flow::advance() {
  // In generation 0 a sound item is the sample, and has no result yet.
  while (rules_.generation > 0 || items_.first_is_unreadable()) {
    auto result = items_.take();
    if (!result) break;
    observer_.finished(std::move(*result));
  }
  for (const auto& item : items_.admit()) {
    job_.source == hub ? feeder_->admit(item) : send(nodes_.worker(job_.source).connection, item);
  }
}

}  // namespace covey
