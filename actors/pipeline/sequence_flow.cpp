#include "actors/pipeline/sequence_flow.hpp"

#include <utility>

namespace covey {

sequence_flow::sequence_flow(const generation_job& job, membership& nodes,
                             pipeline_observer& observer, const source_client& here)
    : flow(nodes, observer, here),
      queue_(job.sequences),
      scheduler_(job.rules, job.model->folder().end_tokens) {
  queue_->listen([here] { caf::anon_send(here, source_news{}); });
}

void sequence_flow::prepare(const pipeline_plan& plan, const station_order& part) {
  send_ = sender_from_hub();
  entrance_ = part.lanes.front().front();
  stages_ = plan.lanes.front().size();
}

void sequence_flow::on_output(const labelled_tensor& tensor, instant /*time*/) {
  if (is_running())
    new_tokens_ += scheduler_.on_result(tensor.label.item, unpack_step(tensor.value));
}

void sequence_flow::on_refusal(const item_failure& refused) {
  if (is_running() && refused.generation == generation())
    scheduler_.on_failure(refused.item, {refused.reason, true});
}

void sequence_flow::advance(bool admits) {
  for (auto& fresh : queue_->take()) scheduler_.add(std::move(fresh));
  if (const auto cause = queue_->closed()) scheduler_.fail_all(*cause);
  if (admits && is_running()) {
    for (const auto& [number, step] : scheduler_.next_steps())
      send_(entrance_.nodes.front(),
            {{generation(), number, 0, entrance_.tensor}, pack_step(step)});
  }
  if (new_tokens_ > 0) observer_.generated(std::exchange(new_tokens_, 0));
}

bool sequence_flow::finished() const {
  if (closed_ && !is_running()) return true;
  return (closed_ || queue_->is_finished()) && scheduler_.sequences() == 0;
}

void sequence_flow::stop(const std::optional<failure>& cause) {
  const failure stopped{"the pipeline has stopped" + (cause ? ": " + cause->reason : "")};
  queue_->close(stopped);
  scheduler_.fail_all(stopped);
}

}  // namespace covey
