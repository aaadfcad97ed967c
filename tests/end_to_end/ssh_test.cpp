#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "tests/end_to_end/trial.hpp"
#include "tests/support/private_network.hpp"

namespace covey::testing {
namespace {

namespace fs = std::filesystem;
using boost::unit_test::precondition;

/// The system's, or else the one that ./dev test unpacks.
std::string sshd() {
  const std::string installed = "/usr/sbin/sshd";
  return fs::exists(installed) ? installed : COVEY_SOURCE_DIR "/build/unpacked" + installed;
}

boost::test_tools::assertion_result can_run_sshd(boost::unit_test::test_unit_id test) {
  if (fs::exists(sshd())) return can_make_networks(test);
  BOOST_TEST_MESSAGE("Skipped, since there is no " << sshd());
  return false;
}

/// The job's machine, with a cable to one that runs sshd. Keys and settings are the test's own.
struct site : trial {
  site() {
    home.connect("10.0.0.1", shed, "10.0.0.2");
    for (const auto* key : {"host_key", "user_key"}) {
      output_of({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key});
    }
    folder.write("known_hosts", "10.0.0.2 " + read_file(folder / "host_key.pub"));
    folder.write("ssh_config", fmt::format(R"(
      IdentityFile {0}/user_key
      IdentityAgent none
      UserKnownHostsFile {0}/known_hosts
      KexAlgorithms curve25519-sha256)",
                                           path));
    folder.write("sshd_config", fmt::format(R"(
      HostKey {0}/host_key
      AuthorizedKeysFile {0}/user_key.pub
      PasswordAuthentication no
      StrictModes no
      PidFile none)",
                                            path));
    // ssh ignores HOME, so it is given its settings by a script that comes first on the path.
    const auto script = folder.write(
        "ssh", fmt::format("#!/bin/sh\nexec /usr/bin/ssh -F {0}/ssh_config \"$@\"\n", path));
    fs::permissions(script, fs::perms::owner_all);
    folder.write("passwd",
                 fmt::format("root:*:0:0::{0}:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n", path));
    constexpr auto in_private = R"(
      mount -t tmpfs none /run; mkdir /run/sshd; mount --bind "$1/passwd" /etc/passwd
      exec "$0" -D -e -f "$1/sshd_config")";
    server = std::make_unique<process>(
        shed.enter() + words{"unshare", "--mount", "sh", "-ec", in_private, sshd(), path});
    server->await_line("Server listening");
    output_of({program(), "certs", "--", folder / "certs", "gate", awkward_name});
  }

  training start_at_home(const words& settings) {
    return start(words{"cluster.listen=0.0.0.0:7000", "cluster.tls=" + path + "/certs"} + settings,
                 home.enter() + words{"sh", "-c", R"(PATH="$0:$PATH" exec "$@")", path});
  }

  std::string shed_keys(std::string_view more = "") const {
    return fmt::format("{{name='''{}''', launch='ssh', host='10.0.0.2'{}}}", awkward_name, more);
  }

  /// The covey processes in the shed.
  std::size_t nodes_there() const {
    const auto network = fs::read_symlink(fmt::format("/proc/{}/ns/net", server->id()));
    return std::ranges::count_if(fs::directory_iterator("/proc"), [&](const fs::path& entry) {
      std::error_code gone;
      return fs::read_symlink(entry / "ns/net", gone) == network &&
             fs::equivalent(entry / "exe", program(), gone);
    });
  }

  const std::string awkward_name = R"(-Ann's "shed" $(exit 3); `\ *)";
  const std::string path = folder.path();
  private_network home;
  private_network shed;
  std::unique_ptr<process> server;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(launching_by_ssh, site)

BOOST_AUTO_TEST_CASE(a_job_trains_over_ssh_and_tls_with_a_worker_that_can_only_dial_out,
                     *precondition(can_run_sshd)) {
  home.shell("ip link set cable down; ip link set cable name first; ip link set first up");
  const private_network gate;
  home.connect("10.0.1.1", gate, "10.0.1.2");
  // Nothing leaves it but for the job's port, so it could not even answer a call.
  gate.shell("ip rule add pref 2 to 10.0.1.1 prohibit; ip rule add pref 1 dport 7000 lookup main");
  BOOST_CHECK_THROW(gate.shell("ip route get 10.0.1.1 sport 22 dport 40000"), std::runtime_error);

  auto node = join("10.0.1.1:7000", {"--tls", folder / "certs/gate"}, gate.enter());
  auto run = start_at_home({fmt::format(
      "node=[{{launch='process'}}, {}, {{name='gate', launch='join'}}]", shed_keys())});
  BOOST_TEST(run.finish().at("model_sha256") == model_hash());
  BOOST_TEST(contains(server->errors(), "Accepted publickey"));
  BOOST_TEST(contains(run.errors(), "joined from 10.0.1.2"));
  BOOST_TEST(node.wait() == 0);
  BOOST_TEST(nodes_there() == 0U);
}

BOOST_AUTO_TEST_CASE(a_remote_node_ends_with_its_job_and_with_its_ssh,
                     *precondition(can_run_sshd)) {
  for (const bool job_dies : {true, false}) {
    auto run = start_at_home(
        {"cluster.workers=2", fmt::format("node=[{}, {{launch='join'}}]", shed_keys())});
    wait_until("the node to start", [&] { return nodes_there() == 1; });
    kill(job_dies ? run.id() : run.children().at(0), SIGKILL);
    BOOST_CHECK_NO_THROW(wait_until("the node to end", [&] { return nodes_there() == 0; }));
  }
}

BOOST_AUTO_TEST_CASE(a_node_that_loses_its_ssh_in_mid_run_is_started_again,
                     *precondition(can_run_sshd)) {
  auto run = start_at_home({"cluster.workers=1", "stop.steps=1000000000", "strategy.max_round=10",
                            fmt::format("node=[{}]", shed_keys(", slowdown=100"))});
  run.await_evaluation();
  kill(run.children().at(0), SIGKILL);
  run.await_line("joins the training");
  kill(run.id(), SIGINT);
  BOOST_TEST(run.finish(128 + SIGINT).at("joined").at(0).at("node") == awkward_name);
}

BOOST_AUTO_TEST_CASE(a_node_that_cannot_be_started_ends_the_job_with_the_reason,
                     *precondition(can_run_sshd)) {
  const auto check = [&](std::string_view keys, std::string_view reason) {
    auto run = start_at_home({"cluster.workers=1", fmt::format("node=[{}]", shed_keys(keys))});
    BOOST_TEST(run.wait() > 0);
    const auto error = run.await_line("error: ");
    BOOST_TEST(contains(error, awkward_name));
    BOOST_TEST(contains(error, reason));
  };
  check(", program='/nowhere/covey'", "set node.program");
  check(", tls='/nowhere'", "there is no node.crt in /nowhere");
  folder.write("known_hosts", "");
  check("", "Host key verification failed");
}

BOOST_FIXTURE_TEST_CASE(a_host_cannot_be_an_option_or_a_command, trial) {
  for (const auto* host : {"-oProxyCommand=true", "-V", "a b", "$(true)", ""}) {
    auto run =
        start({"cluster.workers=1", fmt::format("node=[{{launch='ssh', host='{}'}}]", host)});
    BOOST_TEST(run.wait() == 2);
    BOOST_TEST(contains(run.errors(), "node.host"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
