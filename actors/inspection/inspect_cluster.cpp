#include "actors/inspection/inspect_cluster.hpp"

#include <future>

#include "actors/shell.hpp"

namespace covey {

cluster_report inspect_cluster(runtime& actors, const endpoint& address) {
  struct visit {
    cluster_report nodes;
    std::optional<link_lost> loss;
    std::promise<void> over;
  };
  auto connection = dial(address, seconds(5));
  const auto state = std::make_shared<visit>();
  const auto visitor =
      actors.system().spawn([state](link_owner::pointer self) -> link_owner::behavior_type {
        const auto end = [state, self] {
          state->over.set_value();
          self->quit();
        };
        return {[=](received& mail) {
                  auto* node = std::get_if<node_report>(&mail.content);
                  node != nullptr ? state->nodes.push_back(std::move(*node)) : end();
                },
                [=](const link_lost& loss) {
                  state->loss = {{}, loss.reason, loss.refused};
                  end();
                }};
      });
  const auto over = state->over.get_future();
  open_link_to_coordinator(actors.system(), std::move(connection), visitor)
      .send(inspection_request{});
  over.wait();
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
