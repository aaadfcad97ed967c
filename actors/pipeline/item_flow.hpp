#pragma once

#include <memory>
#include <string>
#include <vector>

#include "actors/pipeline/flow.hpp"

namespace covey {

/// From the hub's own source.
struct source_news {
  std::vector<item_notice> notices;
  std::optional<input_end> end;
};

}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::source_news)

namespace covey {

using source_client = tensor_receiver::extend<caf::reacts_to<source_news>>;

/// Admits the items of a source, and gathers their results in order. Generation 0 has no stages: it
/// brings one item to the hub.
class item_flow : public flow {
public:
  item_flow(const pipeline_job& job, membership& nodes, pipeline_observer& observer,
            const source_client& here);

  /// `take_sample` then has the source's first readable item, once that is in.
  void request_sample();
  std::optional<std::vector<tensor_value>> take_sample() { return items_.take_sample(); }
  void refuse_sample(std::string reason) { items_.refuse_sample(std::move(reason)); }

  void note(item_notice notice) { items_.on(std::move(notice), now()); }
  void note(const input_end& end);

  /// Why the input ended early, if it did.
  const std::string& input_failure() const { return input_failure_; }

  void on_output(const labelled_tensor& tensor, instant time) override;
  void on_refusal(const item_failure& refused) override { items_.on(refused); }
  void advance(bool admits) override;
  void close() override { items_.close(); }
  void stop(const std::optional<failure>& /*cause*/) override { feeder_.reset(); }
  bool finished() const override { return items_.finished(); }
  std::uint64_t progress() const override { return items_.oldest(); }
  std::string awaited() const override;

private:
  void prepare(const pipeline_plan& plan, const station_order& part) override;
  void begin() override { items_.begin(rules_); }
  void on_pause() override { items_.pause(); }

  const pipeline_job& job_;
  reorder_buffer items_;
  admission_rules rules_;
  std::string input_failure_;
  std::unique_ptr<feeder> feeder_;
};

}  // namespace covey
