#include "apps/job/script_keys.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace covey {

void read_script_model(const section& job) {
  const auto model = job.table("model");
  if (const auto source = model.text("source", script_source); source != script_source) {
    model.refuse("source", fmt::format(R"(is "{}", but a command brings its own model)", source));
  }
  for (const std::string_view table : {"model", "data", "optimizer"}) {
    auto keys = job_keys().at(table);
    if (table == "model") std::erase(keys, "source");
    job.table(table).only_if(false, keys, "a job without a script");
  }
  const auto stop = job.table("stop");
  if (stop.has("epochs")) {
    stop.refuse("epochs", "cannot be counted for a script; end its loop, or set stop.steps");
  }
  stop.only_if(false, {"evaluate_every", "metric", "patience"}, "a job without a script");
}

void check_script_nodes(job_request& request, bool has_command) {
  bool runs_command = false;
  for (const auto& node : request.job.cluster.nodes) {
    if (node.role != node_role::worker) continue;
    if (node.launch == launch_kind::in_process || node.launch == launch_kind::ssh) {
      throw input_error(R"(worker "{}" is a script, so its launch must be "process" or "join")",
                        node.name);
    }
    if (node.launch == launch_kind::process && !has_command) {
      throw input_error(
          R"(worker "{}" runs a script on this machine; end the line with -- and its command)",
          node.name);
    }
    runs_command = runs_command || node.launch == launch_kind::process;
    if (!node.data.empty() || !node.test.empty()) {
      request.warnings.push_back(fmt::format(
          "the data of node \"{}\" is not used, since a script reads its own", node.name));
    }
  }
  if (has_command && !runs_command) {
    throw input_error(R"(no worker has launch = "process", so nothing would run the command)");
  }
}

}  // namespace covey
