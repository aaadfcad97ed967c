#include "actors/training/worker.hpp"

#include "actors/worker/worker_client.hpp"
#include "core/engine/executor.hpp"
#include "core/graph/model.hpp"
#include "core/train/local_dataset.hpp"
#include "core/train/trainer.hpp"
#include "core/train/worker_memory.hpp"

namespace covey {
namespace {

std::unique_ptr<trainer> make_trainer(worker_client& client) {
  const auto& task = client.task();
  client.gauge().show("reading data");
  local_dataset data(task.data);
  auto report = data.report();
  report.free_memory = free_memory();
  report.has_bf16 = has_bf16();
  const auto model = client.request_model(std::move(report));
  if (!model) return nullptr;
  client.gauge().show("building");
  data.conform(model->terms);
  return std::make_unique<trainer>(task.settings, load_model(model->model, task.settings.seed),
                                   data.parts(), task.rank, task.threads);
}

void train(worker_client& client) {
  const auto loop = make_trainer(client);
  if (!loop) return;
  auto saved = client.load_state();
  const auto total_steps = client.join_rounds(
      loop->manifest(), {loop->samples(), loop->model_hash(),
                         loop->time_a_step() * client.task().slowdown, saved.has_value()});
  if (!total_steps) return;
  const auto times =
      loop->run(*total_steps, client.inbox(), client, client.options(), std::move(saved));
  client.note_pace(times.median_step, times.profiling, 0);
}

}  // namespace

link_owner spawn_native_worker(const node_context& node, worker_assignment task) {
  const auto client = std::make_shared<worker_client>(node, std::move(task));
  // The actor owns the thread, which replies to `stop` once it has ended.
  const auto thread = std::make_shared<std::jthread>();
  auto actor = worker_client::spawn(client, [thread] {});
  *thread = std::jthread([client] {
    try {
      train(*client);
      client->leave(client->reply());
    } catch (const std::exception& error) {
      client->leave(failure_of(error));
    }
  });
  return actor;
}

}  // namespace covey
