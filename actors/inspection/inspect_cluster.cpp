#include "actors/inspection/inspect_cluster.hpp"

#include <future>

#include "actors/shell.hpp"

namespace covey {

cluster_report inspect_cluster(runtime& actors, const endpoint& address) {
  struct exchange {
    cluster_report nodes;
    std::optional<link_lost> loss;
    std::promise<void> done;
  };
  auto connection = dial(address, seconds(5));
  const auto state = std::make_shared<exchange>();
  const auto client =
      actors.system().spawn([state](link_owner::pointer self) -> link_owner::behavior_type {
        const auto end = [state, self] {
          state->done.set_value();
          self->quit();
        };
        return {[=](received& incoming) {
                  auto* node = std::get_if<node_report>(&incoming.content);
                  node != nullptr ? state->nodes.push_back(std::move(*node)) : end();
                },
                [=](const link_lost& loss) {
                  state->loss = {{}, loss.reason, loss.refused};
                  end();
                }};
      });
  const auto done = state->done.get_future();
  open_link_to_coordinator(actors.system(), std::move(connection), client)
      .send(inspection_request{});
  done.wait();
  if (state->loss && state->loss->refused) {
    throw input_error("cannot inspect {}: {}", to_string(address), state->loss->reason);
  }
  if (state->loss || state->nodes.empty()) {
    throw std::runtime_error(fmt::format(
        "{} gave no report: {}", to_string(address),
        state->loss ? state->loss->reason : "it is not the coordinator of a running job"));
  }
  return std::move(state->nodes);
}

}  // namespace covey
