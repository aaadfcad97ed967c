#include "actors/node.hpp"

#include "actors/data_access.hpp"
#include "actors/pipeline/station.hpp"
#include "actors/training/shard.hpp"
#include "actors/training/shard_adapter.hpp"
#include "actors/training/worker.hpp"
#include "core/data/source.hpp"

namespace covey {
namespace {

/// Starts the role that a job asks for, under the options of the node's operator.
struct native_roles {
  node_role_actor operator()(const node_context& node, message& assignment) const {
    if (auto* task = std::get_if<worker_assignment>(&assignment)) return start(node, *task);
    if (auto* task = std::get_if<shard_assignment>(&assignment)) return start(node, *task);
    auto* content = std::get_if<pipeline_message>(&assignment);
    if (auto* task = std::get_if<station_assignment>(content)) return start(node, *task);
    throw protocol_error("a message of type {} came before the assignment", assignment.index());
  }

  node_role_actor start(const node_context& node, worker_assignment& task) const {
    announce("worker", task.name);
    task.data.source = options.data.empty() ? allowed(task.data.source) : options.data;
    auto& dialect = task.data.options.table.dialect;
    dialect = dialect.overruled_by(options.dialect);
    if (!options.is_coordinators_own) task.state_folder = options.state;
    if (!task.data.test.empty()) task.data.test = allowed(task.data.test);
    task.threads = options.threads.value_or(task.threads);
    return {task.name, spawn_native_worker(node, task, options.rules, options.offline),
            !options.is_coordinators_own};
  }

  node_role_actor start(const node_context& node, const shard_assignment& task) const {
    announce("server", task.name);
    const auto& coordinator = node.coordinator;
    const auto& host = task.listen_host.empty() ? coordinator.meter().local.host : task.listen_host;
    auto listener = listen_on({host, 0});
    const auto port = local_endpoint(listener.get()).port;
    coordinator.configure(task.to_coordinator, node.registry, 0);
    const auto shard =
        coordinator.protocol() == 1
            ? spawn_shard_adapter(node.system, task, node.registry, coordinator, node.parent)
            : spawn_shard(node.system, task, node.registry, coordinator, node.parent);
    accept_links(node.system, std::move(listener), shard);
    coordinator.send(shard_listening{port});
    return {task.name, shard};
  }

  node_role_actor start(const node_context& node, station_assignment& task) const {
    if (options.rules.requires_any())
      throw input_error("this site requires privacy, which a pipeline does not offer");
    announce("station", task.name);
    if (options.data.empty()) {
      for (auto& source : task.input.sources) source = allowed(source);
    } else {
      task.input.sources = {options.data};
    }
    task.input.table.dialect = task.input.table.dialect.overruled_by(options.dialect);
    task.threads = options.threads.value_or(task.threads);
    return {task.name,
            spawn_station(node.system, task, node.registry, node.coordinator, node.parent)};
  }

  void announce(std::string_view role, const std::string& name) const {
    if (options.announce) options.announce(fmt::format("{} \"{}\"", role, name));
  }

  std::string allowed(const std::string& source) const {
    if (options.is_coordinators_own || is_builtin_source(source) ||
        is_allowed(source, options.allowed)) {
      return source;
    }
    throw input_error(
        "the job asks this node to read {}, which its operator has not allowed; start it with "
        "--allow or --data",
        source);
  }

  node_options options;
};

}  // namespace

std::future<node_exit> start_node(runtime& actors, socket_handle connection, node_options options) {
  hello introduction{.name = options.name, .has_data = !options.data.empty()};
  return spawn_node(actors.system(), std::move(connection), std::move(introduction),
                    native_roles{std::move(options)});
}

}  // namespace covey
