#include "actors/pipeline/flow.hpp"

namespace covey {

flow::flow(const pipeline_job& job, crew& stations, pipeline_observer& observer,
           parent_actor parent, tensor_receiver here)
    : job_(job), crew_(stations), observer_(observer), here_(std::move(here)) {
  if (!job.items) return;
  const auto say = [parent = std::move(parent)](pipeline_message news) {
    caf::anon_send(parent, upward{std::move(news)});
  };
  feeder_ =
      std::make_unique<feeder>(feeder::hooks{[items = job.items] { return items; }, say, say});
}

void flow::seek_sample() {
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
                  file_shelf files, const model_outline& model) {
  pause();
  files_ = std::move(files);
  tensors_.begin(orders[hub].generation);
  rules_ = {orders[hub].generation,
            plan.window,
            plan.lane_rates,
            {model.outputs.begin(), model.outputs.end()}};
  order(hub, orders[hub]);
  for (const auto* seat : crew_.present()) {
    loading_.insert(seat->index);
    order(seat->index, orders[seat->index]);
  }
}

void flow::order(std::uint32_t node, const station_order& part) {
  if (node != hub) return crew_.station(node).tell(part);
  if (feeder_) feeder_->follow(part, make_tensor_sender(hub, crew_.links(), here_));
}

void flow::on(station_seat& from, const file_request& request) {
  const auto found = files_.find(request.sha256);
  if (found == files_.end()) return;  // Of a generation that is over.
  const auto& file = *found->second;
  if (request.offset >= file.size()) throw protocol_error("it asked for more than a file has");
  const auto bytes = std::make_shared<std::vector<std::byte>>(
      std::min<std::uint64_t>(max_part_bytes, file.size() - request.offset));
  file.read(request.offset, *bytes);
  from.tell(file_part{request.sha256, request.offset, {*bytes, bytes}});
}

void flow::on(station_seat& from, stages_loaded loaded) {
  if (loaded.generation != rules_.generation || loading_.erase(from.index) == 0) return;
  if (!loading_.empty()) return;
  items_.begin(rules_);
  observer_.running();
}

void flow::on(station_seat& /*from*/, tensor_part& part) {
  if (part.to == hub) {
    if (const auto whole = tensors_.add(part)) on(*whole, now());
  } else if (part.to <= crew_.seats().size() && part.label.generation == rules_.generation) {
    crew_.station(part.to).tell(std::move(part));
  }
}

void flow::on(const labelled_tensor& tensor, instant time) { items_.on(tensor, time); }

void flow::on(item_notice notice) { items_.on(std::move(notice), now()); }

void flow::on(const input_end& end) {
  input_trouble_ = end.error;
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
    job_.source == hub ? feeder_->admit(item) : crew_.station(job_.source).tell(item);
  }
}

}  // namespace covey
