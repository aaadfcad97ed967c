#include "actors/training/worker.hpp"

#include "actors/training/offline_trainer.hpp"
#include "actors/worker/worker_client.hpp"
#include "core/engine/executor.hpp"
#include "core/graph/model.hpp"
#include "core/resources.hpp"
#include "core/train/local_dataset.hpp"
#include "core/train/trainer.hpp"

namespace covey {
namespace {

std::unique_ptr<trainer> make_trainer(worker_client& client, data_report& report) {
  const auto& task = client.task();
  client.gauge().show("reading data");
  local_dataset data(task.data);
  report = data.report();
  report.free_memory = free_memory();
  report.has_bf16 = has_bf16();
  const auto model = client.request_model(report);
  if (!model) return nullptr;
  client.gauge().show("building");
  data.conform(model->terms);
  return std::make_unique<trainer>(task.settings, load_model(model->model, task.settings.seed),
                                   data.parts(), task.rank, task.threads);
}

void train(worker_client& client, offline_trainer* offline) {
  const auto& task = client.task();
  auto said = offline != nullptr ? offline->introduction_for(task) : std::nullopt;
  std::unique_ptr<trainer> loop;
  std::optional<worker_state> saved;
  if (said) {
    if (!client.request_model(said->data)) return;
  } else {
    loop = make_trainer(client, said.emplace().data);
    if (!loop) return;
    saved = client.load_state();
    said->ready = {loop->samples(), loop->model_hash(), loop->time_a_step() * task.slowdown,
                   saved.has_value()};
    said->manifest = loop->manifest();
  }
  const auto total_steps = client.join_rounds(said->manifest, said->ready);
  if (!total_steps) return;
  if (!loop) loop = offline->take();
  const auto times =
      loop->run(*total_steps, client.inbox(), client, client.options(), std::move(saved));
  client.note_pace(times.median_step, times.profiling, times.steps);
  if (offline != nullptr && client.may_train_offline() && loop->can_train_offline()) {
    offline->keep(task, std::move(*said), std::move(loop));
  }
}

}  // namespace

link_owner spawn_native_worker(const node_context& node, worker_assignment task,
                               const site_rules& rules, std::shared_ptr<offline_trainer> offline) {
  const auto client = std::make_shared<worker_client>(node, std::move(task), rules);
  // The actor owns the thread, which replies to `stop` once it has ended.
  const auto thread = std::make_shared<std::jthread>();
  auto actor = worker_client::spawn(client, [thread] {});
  *thread = std::jthread([client, offline = std::move(offline)] {
    try {
      train(*client, offline.get());
      client->leave(client->reply());
    } catch (const std::exception& error) {
      client->leave(failure_of(error));
    }
  });
  return actor;
}

}  // namespace covey
