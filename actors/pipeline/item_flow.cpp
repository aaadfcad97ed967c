#include "actors/pipeline/item_flow.hpp"

#include <fmt/core.h>
#include <utility>

#include "core/pipeline/bundle.hpp"

namespace covey {

item_flow::item_flow(const pipeline_job& job, membership& nodes, pipeline_observer& observer,
                     const source_client& here)
    : flow(nodes, observer, here), job_(job) {
  if (!job.items) return;
  feeder_ = std::make_unique<feeder>(
      feeder::hooks{[items = job.items] { return items; },
                    [here](std::vector<item_notice> notices) {
                      caf::anon_send(here, source_news{std::move(notices)});
                    },
                    [here](input_end end) {
                      caf::anon_send(here, source_news{{}, std::move(end)});
                    }});
}

void item_flow::request_sample() {
  station_order first{.lanes = {{}}};
  for (std::uint32_t input = 0; input < job_.model->inputs().size(); ++input) {
    first.lanes.front().push_back({input, {hub}});
    rules_.outputs.push_back(input);
  }
  job_.source == hub ? feeder_->follow(first, sender_from_hub())
                     : send(nodes_.worker(job_.source).connection, first);
  begin();
}

void item_flow::prepare(const pipeline_plan& plan, const station_order& part) {
  const auto& outputs = job_.outline().outputs;
  rules_ = {
      part.generation, plan.window, plan.lane_rates, {outputs.begin(), outputs.end()}, plan.bundle};
  if (feeder_) feeder_->follow(part, sender_from_hub());
}

void item_flow::note(const input_end& end) {
  input_failure_ = end.error;
  items_.on(end);
}

void item_flow::on_output(const labelled_tensor& tensor, instant time) {
  if (rules_.bundle == 1 || tensor.label.generation != rules_.generation)
    return items_.on(tensor, time);
  auto label = tensor.label;
  for (const auto& [item, value] : unpack_bundle(tensor.value)) {
    label.item = item;
    items_.on(labelled_tensor{label, value}, time);
  }
}

void item_flow::advance(bool admits) {
  std::vector<item_result> results;
  // In generation 0 a sound item is the sample, and has no result yet.
  while (rules_.generation > 0 || items_.first_is_unreadable()) {
    auto result = items_.take();
    if (!result) break;
    results.push_back(std::move(*result));
  }
  for (const auto& item : admits ? items_.admit() : std::vector<admission>()) {
    job_.source == hub ? feeder_->admit(item) : send(nodes_.worker(job_.source).connection, item);
  }
  if (!results.empty()) observer_.finished(std::move(results));
}

std::string item_flow::awaited() const {
  return items_.oldest_is_read()
             ? fmt::format("the result of item {}", job_.input.skip + items_.oldest())
             : "";
}

}  // namespace covey
