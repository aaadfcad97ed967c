#include "actors/worker/script_connection.hpp"

#include "actors/worker/worker_client.hpp"

namespace covey {
namespace {

using namespace std::chrono_literals;

template <class Future>
bool has_come(const Future& future, std::chrono::milliseconds within = 0ms) {
  return future.wait_for(within) == std::future_status::ready;
}

}  // namespace

script_connection::script_connection(runtime& actors, socket_handle socket,
                                     const join_options& options)
    : lingers_(options.lingers) {
  const auto assigned = std::make_shared<std::promise<std::shared_ptr<worker_client>>>();
  auto client = assigned->get_future();
  const auto start_role =
      [assigned, state = options.state, lingers = options.lingers,
       rules = rules_for(options.required, options.sent_log, options.state.value_or(""))](
          const node_context& node, message& content) {
        auto* task = std::get_if<worker_assignment>(&content);
        if (task == nullptr) throw input_error("the job does not train a script");
        task->state_folder = state.value_or(task->state_folder);
        const auto made = std::make_shared<worker_client>(node, *task, rules);
        const auto actor = worker_client::spawn(made, [&own = *made, lingers] {
          if (!lingers || !own.ended_well()) own.leave(own.reply());
        });
        assigned->set_value(made);
        return node_role_actor{task->name, actor};
      };
  const hello introduction{.name = options.name,
                           .has_data = true,
                           .runs_script = true,
                           .only_asks = options.only_asks,
                           .rank = options.rank};
  exit_ = spawn_node(actors.system(), std::move(socket), introduction, start_role);
  // The answer, or the loss of the link, comes within the job's timeout.
  while (!has_come(client, 10ms)) {
    if (!has_come(exit_) || has_come(client)) continue;
    check_end();
    throw std::runtime_error("the job is over");
  }
  client_ = client.get();
  client_->inbox().poll_while_waiting(options.poll, poll_interval);
}

std::shared_ptr<const std::string> script_connection::introduce(
    const script_report& report,
    const std::vector<std::pair<file_id, std::span<const std::byte>>>& files) const {
  std::vector<offered_file> offers;
  offers.reserve(files.size());
  for (const auto& [id, bytes] : files) {
    // Parts are copied, since one may still be on its way when this call gives up.
    offers.push_back({id, [bytes = bytes](auto offset, auto size) {
                        const auto part = bytes.subspan(offset, size);
                        const auto copy =
                            std::make_shared<std::vector<std::byte>>(part.begin(), part.end());
                        return shared_bytes{*copy, copy};
                      }});
  }
  const auto model = client_->request_model(report, offers);
  if (!model) check_end();
  return model ? model->model.file : nullptr;
}

bool script_connection::is_open() const {
  return !left_ && !has_come(exit_) && (!client_->inbox().closed() || lingers_);
}

void script_connection::check_end() const {
  if (client_ && client_->ended_well()) return;
  const auto& error = exit().error;
  if (!error) return;
  if (error->bad_input) throw input_error("{}", error->reason);
  throw std::runtime_error(error->reason);
}

void script_connection::leave(const std::string& reason) {
  if (std::exchange(left_, true)) return;
  client_->withdraw_files();
  // The coordinator answers by closing the link, and a silent one is given up after the timeout.
  if (!client_->inbox().closed()) {
    client_->leave(failure{reason});
  } else if (lingers_ && client_->ended_well()) {
    client_->leave(client_->reply());
  }
  exit_.wait();
}

}  // namespace covey
