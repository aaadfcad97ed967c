#include "actors/pipeline/station.hpp"

#include <thread>

#include "actors/cluster/bandwidth_probe.hpp"
#include "actors/cluster/file_transfer.hpp"
#include "actors/pipeline/peers.hpp"
#include "actors/pipeline/stage.hpp"
#include "actors/pipeline/usage_gauge.hpp"
#include "core/items/item_source.hpp"
#include "core/pipeline/file_cache.hpp"
#include "core/pipeline/node_memory.hpp"

namespace covey {
namespace {

struct dial_outcome {
  std::uint32_t peer = 0;
  std::shared_ptr<socket_handle> connection;  ///< Null if the peer cannot be reached.
};

}  // namespace
}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::dial_outcome)

namespace covey {
namespace {

using station_actor = link_owner::extend<caf::reacts_to<dial_outcome>>;

constexpr seconds dial_patience{3};
constexpr std::uint32_t no_generation = UINT32_MAX;

class station {
public:
  station(station_actor::pointer self, station_assignment task, const registry_ptr& registry,
          link coordinator, parent_actor parent)
      : self_(self),
        task_(std::move(task)),
        coordinator_(std::move(coordinator)),
        parent_(std::move(parent)),
        peers_(task_, registry, coordinator_),
        files_(coordinator_) {
    send(coordinator_, station_ready{task_.listens ? listen() : std::uint16_t{0}});
    if (!task_.model_inputs.empty()) start_feeder();
    stages_ = spawn_stages(self->system(), registry, task_, generation_, coordinator_, parent_);
  }

  ~station() {
    *generation_ = no_generation;
    caf::anon_send_exit(stages_, caf::exit_reason::user_shutdown);
  }

  void handle(received& mail) {
    auto* content = std::get_if<pipeline_message>(&mail.content);
    if (mail.from == coordinator_) {
      return content != nullptr ? dispatch(*this, mail.from, *content)
                                : dispatch(*this, mail.from, mail.content);
    }
    if (content == nullptr || !handle_from_peer(mail.from, *content)) {
      peers_.lose(mail.from);
      mail.from.close();
    }
  }

  void handle(const link_lost& loss) {
    peers_.lose(loss.from);
    if (const auto figure = probe_.abandon(loss.from)) send(coordinator_, *figure);
  }

  void handle(const dial_outcome& outcome) {
    if (!outcome.connection) return peers_.dialled(outcome.peer, {});
    socket_handle socket(outcome.connection->release());
    peers_.dialled(outcome.peer, open_link(self_->system(), std::move(socket), self_));
  }

  void on(const link&, const dial_order& order) {
    dialers_.clear();  // The last order's have all answered.
    peers_.expect(order.peers.size());
    if (order.peers.empty()) send(coordinator_, peers_reached{});
    for (const auto& peer : order.peers) {
      const auto& host = peer.host.empty() ? coordinator_.meter().remote.host : peer.host;
      dialers_.emplace_back(dial_peer, station_actor(self_), peer.index, endpoint{host, peer.port});
    }
  }

  void on(const link&, gauge_order order) {
    const auto connection = peers_.to(order.peer);
    connection ? probe_.start(order.peer, connection) : send(coordinator_, link_figure{order.peer});
  }

  void on(const link&, const gauge_reading& reading) {
    if (const auto figure = probe_.on(reading)) send(coordinator_, *figure);
  }

  void on(const link&, const probe_order& order) {
    const auto memory = order.memory > 0 ? std::optional(order.memory) : std::nullopt;
    fetch_missing({order.probe}, [this, memory, order](auto paths) {
      caf::anon_send(stages_, probe_task{paths.front(), memory, order.is_decoder});
    });
  }

  void on(const link&, const file_part& part) { files_.on(part); }

  void on(const link&, const station_order& order) {
    *generation_ = order.generation;
    tensors_.begin(order.generation);
    const auto sender = make_tensor_sender(task_.index, peers_.table(order.direct), stages_);
    if (feeder_) feeder_->follow(order, sender);
    std::vector<file_id> packages;
    packages.reserve(order.stages.size());
    for (const auto& stage : order.stages) packages.push_back(stage.package);
    fetch_missing(packages, [this, order, sender](auto paths) {
      caf::anon_send(stages_, stage_setup{order, std::move(paths), sender});
    });
  }

  void on(const link&, const admission& item) {
    if (feeder_) feeder_->admit(item);
  }

  void on(const link& from, const tensor_part& part) {
    if (auto whole = tensors_.add(part)) caf::anon_send(stages_, tensor_arrival{*whole, now()});
    const auto usage = usage_.note(peers_.index_of(from), from);
    if (usage && coordinator_.protocol() > 1) send(coordinator_, *usage);
  }

  void on(const link&, stop) {
    *generation_ = no_generation;
    feeder_.reset();
    send(coordinator_, pace_report{no_generation, {}, peak_memory()});
    caf::anon_send(parent_, upward{stop_reply{.peer_bytes = peers_.bytes()}});
  }

private:
  using path_list = std::vector<std::filesystem::path>;

  /// Brings the files into the cache, and cancels the fetch before. `then` gets their paths,
  /// perhaps at once. The first few may be known already.
  void fetch_missing(const std::vector<file_id>& files, const std::function<void(path_list)>& then,
                     path_list paths = {}) {
    files_.cancel();
    while (paths.size() < files.size()) {
      const auto& file = files[paths.size()];
      paths.push_back(cache_.path_of(file));
      if (cache_.has(file)) continue;
      const auto download = std::make_shared<file_cache::download>(cache_, file);
      return files_.fetch(file, [=, this](auto bytes, bool /*last*/) {
        if (download->append(bytes)) fetch_missing(files, then, paths);
      });
    }
    then(std::move(paths));
  }

  static void dial_peer(const station_actor& self, std::uint32_t peer, const endpoint& address) {
    dial_outcome outcome{peer};
    try {
      outcome.connection = std::make_shared<socket_handle>(dial(address, dial_patience));
    } catch (const std::runtime_error&) {
      outcome.connection = nullptr;  // Its tensors go by way of the hub.
    }
    caf::anon_send(self, std::move(outcome));
  }

  /// A peer may greet, measure, and send tensors. Orders come from the coordinator alone.
  bool handle_from_peer(const link& from, pipeline_message& content) {
    if (const auto* greeting = std::get_if<peer_greeting>(&content)) {
      return !peers_.knows(from) && peers_.greet(from, *greeting);
    }
    const bool allowed = std::holds_alternative<tensor_part>(content) ||
                         std::holds_alternative<gauge_reading>(content);
    if (!allowed || !peers_.knows(from)) return false;
    dispatch(*this, from, content);
    return true;
  }

  std::uint16_t listen() {
    const auto& host =
        task_.listen_host.empty() ? coordinator_.meter().local.host : task_.listen_host;
    auto listener = listen_on({host, 0});
    const auto port = local_endpoint(listener.get()).port;
    accept_links(self_->system(), std::move(listener), self_);
    return port;
  }

  void start_feeder() {
    if (task_.input.sources.empty()) throw input_error("it has no input: give it --data");
    const auto say = [this](pipeline_message news) { send(coordinator_, std::move(news)); };
    const auto say_each = [say](std::vector<item_notice> notices) {
      for (auto& notice : notices) say(std::move(notice));
    };
    feeder_ = std::make_unique<feeder>(feeder::hooks{
        [this] { return open_items(task_.input, task_.model_inputs); }, say_each, say});
  }

  station_actor::pointer self_;
  station_assignment task_;
  link coordinator_;
  parent_actor parent_;
  peers peers_;
  file_cache cache_{usual_cache_folder()};
  file_fetcher files_;
  bandwidth_probe probe_;
  usage_gauge usage_;
  tensor_assembler tensors_;
  std::shared_ptr<std::atomic<std::uint32_t>> generation_ =
      std::make_shared<std::atomic<std::uint32_t>>(0);
  stage_actor stages_;
  std::unique_ptr<feeder> feeder_;
  std::vector<std::jthread> dialers_;
};

}  // namespace

link_owner spawn_station(caf::actor_system& system, station_assignment task, registry_ptr registry,
                         link coordinator, parent_actor parent) {
  return system.spawn([task = std::move(task), registry = std::move(registry),
                       coordinator = std::move(coordinator), parent = std::move(parent)](
                          station_actor::pointer self) -> station_actor::behavior_type {
    std::shared_ptr<station> state;
    reporting_to(parent, [&] {
      state = std::make_shared<station>(self, task, registry, coordinator, parent);
    });
    const auto handle = [state, parent](auto& mail) {
      if (state) reporting_to(parent, [&] { state->handle(mail); });
    };
    return gauged<received, link_lost, dial_outcome>(self, registry->add_actor("station"), handle);
  });
}

}  // namespace covey
