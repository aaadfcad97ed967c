#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>

#include <vector>
#include "actors/cluster/node_exit.hpp"
#include "actors/net/socket.hpp"
#include "actors/runtime.hpp"
#include "core/script/protocol.hpp"
#include "messages/cluster.hpp"

namespace covey {

class worker_client;

inline constexpr std::chrono::milliseconds poll_interval{100};

struct join_options {
  std::string address;  ///< HOST:PORT
  std::string name;
  std::optional<std::uint32_t> rank;  ///< The place that it was offered.
  std::string tls;                    ///< The node's folder. Empty: plain text.
  /// Where it saves its state. Unset for a script that the coordinator started.
  std::optional<std::string> state;
  std::vector<std::string> required;  ///< With `sent_log`, as `rules_for` takes them.
  std::string sent_log;
  bool only_asks = false;  ///< For the place that it would get, without taking it.
  /// Its process ends with its script, so the job may wait for that, and for its last figures.
  bool lingers = false;
  std::function<void(const std::string&)> warn;
  /// Called a few times a second during every wait. It may throw to give the wait up.
  std::function<void()> poll = [] {};
};

/// One connection of a script's worker to its coordinator. Its waits call the options' `poll`.
class script_connection {
public:
  /// Introduces the worker, and waits for its assignment. `actors` must outlive this.
  script_connection(runtime& actors, socket_handle socket, const join_options& options);
  ~script_connection() { leave("its script has ended without finishing"); }

  worker_client& client() const { return *client_; }

  /// Waits until the job has agreed on this model. Returns the job's constants if they differ from
  /// these. `files` has the bytes of those of the report's files that the job may ask for.
  std::shared_ptr<const std::string> introduce(
      const script_report& report,
      const std::vector<std::pair<file_id, std::span<const std::byte>>>& files) const;

  bool is_open() const;

  /// The inbox has closed. Waits for the link's end, and returns how that came about.
  const node_exit& exit() const { return exit_.get(); }

  /// The inbox has closed. Throws if that was no normal end.
  void check_end() const;

  /// Unless the run is over, the job reports this reason. Never throws.
  void leave(const std::string& reason);

private:
  bool lingers_;
  bool left_ = false;
  std::shared_ptr<worker_client> client_;
  std::shared_future<node_exit> exit_;
};

}  // namespace covey
