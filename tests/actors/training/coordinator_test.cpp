#include <boost/test/unit_test.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scheduler/test_coordinator.hpp>

#include "actors/cluster/membership.hpp"
#include "actors/net/link_broker.hpp"
#include "actors/training/dry_run.hpp"
#include "tests/support/scratch_folder.hpp"

// The coordinator's actors on CAF's deterministic scheduler. The test plays the nodes, and each
// link is an actor that records what it is given.

namespace covey {
namespace {

struct fake_node {
  /// The last message of that type, which must exist.
  template <class Content>
  const Content& last() const {
    const auto found = std::ranges::find_if(inbox.rbegin(), inbox.rend(), [](auto& each) {
      return std::holds_alternative<Content>(each);
    });
    BOOST_TEST_REQUIRE((found != inbox.rend()));
    return std::get<Content>(*found);
  }

  template <class Content>
  std::ptrdiff_t count() const {
    return std::ranges::count_if(inbox,
                                 [](auto& each) { return std::holds_alternative<Content>(each); });
  }

  /// The global model by blocks, as of the latest download.
  std::map<std::uint32_t, std::vector<float>> model() const {
    std::map<std::uint32_t, std::vector<float>> blocks;
    for (const auto& each : inbox) {
      if (!std::holds_alternative<model_blocks>(each)) continue;
      for (const auto& block : std::get<model_blocks>(each).blocks) {
        blocks[block.index].resize(block.bytes.size() / sizeof(float));
        apply_download(block, blocks[block.index]);
      }
    }
    return blocks;
  }

  float first_weight() const { return model().at(0).at(0); }

  link connection;
  std::vector<message> inbox;
  bool closed = false;
};

struct deterministic_config : caf::actor_system_config {
  deterministic_config() { set("scheduler.policy", caf::atom("testing")); }
};

class scripted_cluster : run_observer {
public:
  scripted_cluster() {
    for (const auto* name : {"gate", "shed", "barn"}) {
      job.cluster.nodes.push_back({.name = name, .launch = launch_kind::join});
    }
    job.checkpoints.folder = folder_.path();
  }

  ~scripted_cluster() override {
    control.abort(failure{"the test is over"});
    run();
    for (auto& node : nodes) lose(node);
    for (const auto& each : links_) caf::anon_send_exit(each, caf::exit_reason::kill);
    run();
    scheduler().clock().cancel_all();
    system_.await_actors_before_shutdown(false);
  }

  void start() {
    control = (job.script ? start_script_training : start_training)(system_, job, opener(), *this,
                                                                    inspection_);
    run();
  }

  std::future<dry_run_outcome> start_check() {
    auto handle = start_dry_run(
        system_, job, opener(), [](const auto&) {}, inspection_);
    control = handle;
    run();
    return std::move(handle.outcome);
  }

  fake_node& connect() {
    auto& node = nodes.emplace_back();
    const auto& broker = links_.emplace_back(system_.spawn([&node]() -> caf::behavior {
      return {[&node](outgoing& out) { node.inbox.push_back(std::move(out.content)); },
              [&node](link_alarm) { node.closed = true; }, [](link_configuration&) {}};
    }));
    node.connection = {broker, std::make_shared<link_meter>(endpoint{}, endpoint{"there"})};
    return node;
  }

  fake_node& join(const std::string& name, bool has_data = true) {
    auto& node = connect();
    send(node, hello{.protocol = newest_protocol, .name = name, .has_data = has_data});
    return node;
  }

  /// Takes the job's three workers into the first round. They have 10, 10 and 30 samples.
  void begin_training() {
    start();
    for (const auto& spec : job.cluster.nodes) join(spec.name);
    const data_terms terms{{.shape = sample_shape{2, 1, 1}, .classes = {"0", "1"}}, {}, 2};
    for (auto& node : nodes) send(node, data_report{"data", terms});
    for (auto& node : nodes) send(node, worker_ready{&node == &nodes.back() ? 30U : 10U});
  }

  /// Ends `round` for that worker, with every weight lower by `drift`.
  void hand_in(fake_node& node, round_id round, float drift) {
    update_blocks update{round};
    for (const auto& [index, values] : node.model()) {
      update.blocks.insert(update.blocks.begin(),
                           pack_dense(index, std::vector(values.size(), drift)));
    }
    send(node, std::move(update));
    send(node, round_report{.round = round, .samples = 1});
  }

  void send(const fake_node& from, message content) {
    caf::anon_send(actor_, received{from.connection, std::move(content)});
    run();
  }

  void lose(const fake_node& node) {
    caf::anon_send(actor_, link_lost{node.connection, "the cable was cut"});
    run();
  }

  void run() { scheduler().run(); }

  template <class Event>
  std::vector<Event> events() const {
    std::vector<Event> found;
    for (const auto& event : events_) {
      if (const auto* one = std::get_if<Event>(&event)) found.push_back(*one);
    }
    return found;
  }

private:
  link_opener opener() {
    return [this](const caf::actor& owner, const caf::actor&) { actor_ = owner; };
  }

  caf::scheduler::test_coordinator& scheduler() {
    return static_cast<caf::scheduler::test_coordinator&>(system_.scheduler());
  }

  void on_event(const run_event& event) override { events_.push_back(event); }
  void on_model(const agreed_model& /*model*/) override {}
  void on_progress(const run_progress& /*progress*/) override {}
  void on_schedule(const std::string& /*worker*/, const schedule_change& /*change*/) override {}

  testing::scratch_folder folder_;
  inspection_client inspection_;
  std::vector<run_event> events_;
  deterministic_config config_;
  caf::actor_system system_{config_};
  caf::actor actor_;
  std::vector<caf::actor> links_;

public:
  training_job job{.settings = {.strategy = strategy_kind::fedavg},
                   .rounds = {.period = 2},
                   .stop = {.steps = 100},
                   .model = {{.name = "mlp", .hidden = {2}}}};
  job_control control;
  std::deque<fake_node> nodes;
};

auto nearly() { return boost::test_tools::tolerance(1e-5F); }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(coordinator_actors, scripted_cluster)

BOOST_AUTO_TEST_CASE(ranks_follow_the_job_and_are_assigned_once_all_have_joined) {
  start();
  auto& barn = join("barn");
  auto& anyone = join("");
  BOOST_TEST(barn.inbox.empty());
  auto& shed = join("shed");
  BOOST_TEST(anyone.last<worker_assignment>().name == "gate");
  BOOST_TEST(shed.last<worker_assignment>().rank == 1U);
  BOOST_TEST(barn.last<worker_assignment>().rank == 2U);
}

BOOST_AUTO_TEST_CASE(scripts_that_ask_are_offered_different_places_and_get_them_in_any_order) {
  job.script = true;
  start();
  const auto script = [&](bool only_asks, std::optional<std::uint32_t> rank) -> fake_node& {
    auto& node = connect();
    send(node, hello{newest_protocol, "", "", "", true, true, only_asks, rank});
    return node;
  };
  for (const std::uint32_t rank : {0, 1}) {
    const auto offer = script(true, {}).last<worker_assignment>();
    BOOST_TEST(offer.rank == rank);
    BOOST_TEST(offer.workers == 3U);
  }
  BOOST_TEST(script(false, 1).last<worker_assignment>().name == "shed");
  BOOST_TEST(script(false, {}).last<worker_assignment>().name == "barn");
  BOOST_TEST(script(false, 0).last<worker_assignment>().name == "gate");
  BOOST_TEST(script(true, {}).last<refusal>().reason == "the job has no free place");
}

BOOST_AUTO_TEST_CASE(a_native_job_refuses_a_script) {
  start();
  auto& node = connect();
  send(node, hello{.protocol = newest_protocol, .runs_script = true});
  BOOST_TEST(node.last<refusal>().reason.starts_with("the job does not train a script"));
}

BOOST_AUTO_TEST_CASE(a_node_is_told_why_it_is_not_admitted) {
  start();
  join("gate");
  BOOST_TEST(join("gate").last<refusal>().reason == "\"gate\" has joined already");
  BOOST_TEST(join("loft").last<refusal>().reason ==
             "the job has no node \"loft\"; it is waiting for shed, barn");
  BOOST_TEST(join("shed", false).last<refusal>().reason.starts_with("it has no data"));
  auto& silent = connect();
  send(silent, worker_ready{1});
  BOOST_TEST(silent.closed);
}

BOOST_AUTO_TEST_CASE(a_job_that_needs_a_newer_protocol_names_both_versions) {
  start();
  membership places(job.cluster);
  const hello released{.protocol = 1, .version = "0.1.0"};
  const auto answer = places.admit(connect().connection, released, {2, "it is large"});
  BOOST_TEST(std::get<refusal>(answer).reason ==
             "the node is covey 0.1.0 (protocol 1), and this job needs protocol 2, as in the "
             "coordinator's covey " COVEY_VERSION ", since it is large; upgrade the node");
  BOOST_TEST(
      std::holds_alternative<cluster_node*>(places.admit(connect().connection, released, {})));
}

BOOST_AUTO_TEST_CASE(a_job_in_bf16_refuses_a_released_node) {
  job.model.request.precision = precision_kind::bf16;
  start();
  auto& node = connect();
  send(node, hello{.protocol = 1, .version = "0.1.0", .has_data = true});
  BOOST_TEST(node.last<refusal>().reason.ends_with(
      R"(since its model.precision is "bf16"; upgrade the node)"));
}

BOOST_AUTO_TEST_CASE(after_a_drop_in_mid_round_the_others_run_it_again) {
  begin_training();
  auto& gate = nodes[0];
  const auto before = gate.first_weight();
  hand_in(gate, {0, 0}, 100);
  hand_in(nodes[2], {0, 0}, 100);
  lose(nodes[1]);
  BOOST_TEST((gate.last<round_plan>().round == round_id{0, 1}));
  BOOST_TEST(events<node_left>().at(0).node == "shed");

  hand_in(gate, {0, 1}, 4);
  hand_in(nodes[2], {0, 1}, 8);
  BOOST_TEST((gate.last<round_plan>().round == round_id{1, 1}));
  BOOST_TEST(before - gate.first_weight() == 0.25F * 4 + 0.75F * 8, nearly());
}

BOOST_AUTO_TEST_CASE(a_stale_message_changes_nothing_and_costs_its_sender_nothing) {
  begin_training();
  for (auto& node : nodes) hand_in(node, {0, 0}, 1);
  lose(nodes[1]);
  auto& gate = nodes[0];
  const auto before = gate.first_weight();
  for (const auto stale : {round_id{0, 0}, round_id{1, 0}}) {
    for (auto* node : {&gate, &nodes[2]}) hand_in(*node, stale, 100);
  }
  BOOST_TEST(events<round_record>().size() == 1U);

  for (auto* node : {&gate, &nodes[2]}) hand_in(*node, {1, 1}, 2);
  BOOST_TEST(before - gate.first_weight() == 2.0F, nearly());
  BOOST_TEST(events<node_left>().size() == 1U);
}

BOOST_AUTO_TEST_CASE(below_the_quorum_the_round_waits_for_a_node_to_return) {
  begin_training();
  lose(nodes[1]);
  lose(nodes[2]);
  BOOST_TEST(events<run_paused>().at(0).present == 1U);
  BOOST_TEST(nodes[0].count<save_request>() == 1);

  auto& back = join("barn");
  send(back, data_report{});
  send(back, worker_ready{30});
  BOOST_TEST(back.last<run_start>().incarnation == 2U);
  BOOST_TEST((back.last<round_plan>().round == nodes[0].last<round_plan>().round));
  BOOST_TEST((back.model() == nodes[0].model()));
}

BOOST_AUTO_TEST_CASE(a_check_blames_a_process_by_its_name_and_not_by_the_text_of_its_error) {
  auto outcome = start_check();
  control.report_exit({"shed", {R"(node "shed" on far: cannot read /srv/node "gate")"}});
  control.abort(std::nullopt);
  run();
  const auto found = outcome.get().nodes;
  BOOST_TEST((!found.at(0).error && found.at(1).error));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
