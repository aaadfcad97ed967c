#pragma once

#include <string>

#include "actors/pipeline/item_flow.hpp"
#include "core/generate/step_scheduler.hpp"

namespace covey {

/// Sends a language model's steps into its first stage, and takes the tokens from its last.
class sequence_flow : public flow {
public:
  sequence_flow(const generation_job& job, membership& nodes, pipeline_observer& observer,
                const source_client& here);

  void on_output(const labelled_tensor& tensor, instant time) override;
  void on_refusal(const item_failure& refused) override;
  void advance(bool admits) override;
  void close() override { closed_ = true; }
  void stop(const std::optional<failure>& cause) override;
  bool finished() const override;
  std::uint64_t progress() const override { return scheduler_.steps_done(); }
  std::string awaited() const override { return scheduler_.sequences() > 0 ? "a token" : ""; }

private:
  void prepare(const pipeline_plan& plan, const station_order& part) override;
  void begin() override { scheduler_.begin(stages_); }

  std::shared_ptr<sequence_queue> queue_;
  step_scheduler scheduler_;
  tensor_sender send_;
  route entrance_;
  std::size_t stages_ = 1;
  std::size_t new_tokens_ = 0;
  bool closed_ = false;
};

}  // namespace covey
