#include "core/sync/timing/profile.hpp"

#include <algorithm>

namespace covey {
namespace {

/// A message's envelope and chunk header, and the headers of its last packet.
constexpr double framing_bytes = 160;

/// What is left of older traffic after each profile.
constexpr double traffic_decay = 0.3;

double time_for(double bytes, double bytes_per_second) {
  return bytes_per_second > 0 ? bytes / bytes_per_second : 0;
}

// The planner's cost model, with one refinement that no choice of cuts turns on: a long segment is
// unpacked while it arrives, and leaves while it is packed.

seconds pull_and_forward(const worker_figures& figures, const segments& cuts) {
  seconds net{};
  seconds cpu{};
  auto layer = figures.steps.layers.begin();
  for (const auto count : cuts) {
    seconds compute{};
    net += figures.overhead;
    for (const auto end = layer + count; layer != end; ++layer) {
      net += seconds(time_for(layer->pull_bytes, figures.pull_bytes_per_second));
      cpu = std::max(cpu, net) + layer->unpack;
      compute += layer->forward;
    }
    cpu += compute;
  }
  return cpu;
}

seconds backward_and_push(const worker_figures& figures, const segments& cuts) {
  seconds net{};
  seconds cpu{};
  auto layer = figures.steps.layers.rbegin();
  for (const auto count : cuts) {
    const auto end = layer + count;
    for (auto each = layer; each != end; ++each) cpu += each->backward;
    net = std::max(net, cpu) + figures.overhead;
    for (; layer != end; ++layer) {
      cpu += layer->pack;
      net =
          std::max(net, cpu) + seconds(time_for(layer->push_bytes, figures.push_bytes_per_second));
    }
  }
  return net;
}

}  // namespace

worker_figures figures_builder::update(step_profile steps, const std::vector<link_sample>& links) {
  pulls_.resize(links.size(), speed_estimator(traffic_decay));
  pushes_.resize(links.size(), speed_estimator(traffic_decay));
  worker_figures figures{std::move(steps)};
  // Every run of layers is spread over all shards, whose links work side by side.
  for (std::size_t at = 0; at < links.size(); ++at) {
    figures.pull_bytes_per_second += pulls_[at].update(links[at].pulled);
    figures.push_bytes_per_second += pushes_[at].update(links[at].pushed);
  }
  const auto slower = std::min(figures.pull_bytes_per_second, figures.push_bytes_per_second);
  figures.overhead = 2 * links.front().handover + seconds(time_for(framing_bytes, slower));
  // Another node's shard must ask the coordinator before it may answer.
  figures.answer =
      links.front().round_trip * (links.size() > 1 && figures.steps.exchanges_every_step ? 2 : 1);
  return figures;
}

schedule_problem problem_of(const worker_figures& figures) {
  schedule_problem problem{figures.overhead.count()};
  for (const auto& layer : figures.steps.layers) {
    problem.pull.push_back(time_for(layer.pull_bytes, figures.pull_bytes_per_second));
    problem.forward.push_back((layer.unpack + layer.forward).count());
    problem.backward.push_back((layer.backward + layer.pack).count());
    problem.push.push_back(time_for(layer.push_bytes, figures.push_bytes_per_second));
  }
  return problem;
}

std::vector<timed_span> planned_spans(const worker_figures& figures, const transfer_plan& plan) {
  const auto problem = problem_of(figures);
  std::vector<timed_span> spans;
  instant start;
  const auto add = [&](span_kind kind, interval time, std::uint32_t first, std::uint32_t count) {
    spans.push_back({.kind = kind,
                     .begin = start + seconds(time.begin),
                     .end = start + seconds(time.end),
                     .first_layer = first,
                     .last_layer = first + count - 1});
  };
  std::uint32_t layer = 0;
  auto count = plan.forward.begin();
  for (const auto& segment : forward_timeline(problem, plan.forward)) {
    add(span_kind::pull, segment.transfer, layer, *count);
    add(span_kind::forward, segment.compute, layer, *count);
    layer += *count++;
  }
  start = spans.back().end;
  count = plan.backward.begin();
  for (const auto& segment : backward_timeline(problem, plan.backward)) {
    layer -= *count;
    add(span_kind::backward, segment.compute, layer, *count);
    add(span_kind::push, segment.transfer, layer, *count++);
  }
  return spans;
}

seconds predict_step(const worker_figures& figures, const transfer_plan& plan) {
  auto time = figures.steps.monitor + (figures.steps.waits_every_step ? figures.answer : seconds());
  if (figures.steps.exchanges_every_step) {
    return time + pull_and_forward(figures, plan.forward) +
           backward_and_push(figures, plan.backward);
  }
  for (const auto& layer : figures.steps.layers) time += layer.forward + layer.backward;
  return time;
}

}  // namespace covey
