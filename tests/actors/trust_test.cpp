#include <boost/test/unit_test.hpp>

#include <fstream>
#include <random>
#include <utility>

#include "actors/data_access.hpp"
#include "actors/net/authority.hpp"
#include "actors/net/channel.hpp"
#include "actors/net/pending_connections.hpp"
#include "core/error.hpp"
#include "messages/cluster.hpp"
#include "tests/support/scratch_folder.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;
using bytes = std::vector<std::byte>;
using std::chrono::days;

bytes bytes_of(std::string_view text) {
  const auto view = std::as_bytes(std::span(text));
  return {view.begin(), view.end()};
}

struct channel_end {
  channel_end(const link_policy& policy, link_end end)
      : line(policy, end,
             [this](auto out) { sent_bytes.insert(sent_bytes.end(), out.begin(), out.end()); }) {}

  void receive(const bytes& stream, std::size_t piece = 1 << 16) {
    try {
      for (std::span rest(stream); !rest.empty() && refusal.empty();) {
        const auto size = std::min(piece, rest.size());
        line.receive(
            rest.first(size), [] {},
            [&](auto in) { content.insert(content.end(), in.begin(), in.end()); });
        rest = rest.subspan(size);
      }
    } catch (const protocol_error& error) {
      refusal = error.what();
    }
  }

  bytes sent_bytes;
  bytes content;
  std::string refusal;
  channel line;
};

struct handshake {
  handshake(const link_policy& dialling, const link_policy& accepting,
            link_end end = link_end::dials_coordinator)
      : dialler(dialling, end), acceptor(accepting, link_end::accepts) {
    while (!dialler.sent_bytes.empty()) {
      acceptor.receive(std::exchange(dialler.sent_bytes, {}), 1);
      dialler.receive(std::exchange(acceptor.sent_bytes, {}), 1);
    }
  }

  channel_end dialler;
  channel_end acceptor;
};

struct certified {
  link_policy policy(const std::string& name, days lifetime = days(1),
                     std::string_view issuer = "ours") const {
    authority(folder / issuer).certify(name, lifetime);
    return {std::make_shared<credentials>(folder / issuer, name)};
  }

  testing::scratch_folder folder;
  link_policy coordinator = policy("coordinator");
  link_policy shed = policy("shed");
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(trust, certified)

BOOST_AUTO_TEST_CASE(certified_ends_learn_each_others_names_and_the_acceptors_timeout) {
  coordinator.timeout = seconds(2.5);
  const handshake both(shed, coordinator);
  BOOST_TEST((both.dialler.line.is_open() && both.acceptor.line.is_open()));
  BOOST_TEST(both.dialler.line.certified_name().value_or("") == "coordinator");
  BOOST_TEST(both.acceptor.line.certified_name().value_or("") == "shed");
  BOOST_TEST(both.dialler.line.timeout().count() == 2.5);
  BOOST_TEST(both.acceptor.line.timeout().count() == 2.5);
}

BOOST_AUTO_TEST_CASE(content_arrives_whole_and_can_be_read_on_the_wire_only_without_tls) {
  std::mt19937 random(1);
  bytes content(70'000);
  for (auto& each : content) each = std::byte(random());
  for (const bool tls : {false, true}) {
    for (const std::size_t size : {4, 5, 16'384, 16'385, 70'000}) {
      handshake both(tls ? shed : link_policy(), tls ? coordinator : link_policy());
      const auto sent = std::span(content).first(size);
      both.dialler.line.send(sent.first(4), sent.subspan(4));
      BOOST_TEST(std::ranges::search(both.dialler.sent_bytes, sent.last(4)).empty() == tls);
      both.acceptor.receive(both.dialler.sent_bytes, 999);
      BOOST_TEST(std::ranges::equal(both.acceptor.content, sent));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_bit_that_is_changed_on_the_way_ends_the_connection) {
  handshake both(shed, coordinator);
  both.dialler.line.send(bytes_of("head"), bytes_of("body"));
  both.dialler.sent_bytes[7] ^= std::byte(1);
  both.acceptor.receive(both.dialler.sent_bytes);
  BOOST_TEST(both.acceptor.refusal.starts_with("TLS failed"), both.acceptor.refusal);
  BOOST_TEST(both.acceptor.content.empty());
}

BOOST_AUTO_TEST_CASE(each_end_of_a_refused_connection_knows_why) {
  const auto check = [](const link_policy& dialling, const link_policy& accepting,
                        std::string_view dialler_says, std::string_view acceptor_says) {
    const handshake both(dialling, accepting);
    BOOST_TEST(both.dialler.refusal == dialler_says);
    BOOST_TEST(both.acceptor.refusal == acceptor_says);
    BOOST_TEST((!both.dialler.line.is_open() && !both.acceptor.line.is_open()));
  };
  check({}, coordinator, "it requires TLS; give this node a certificate with --tls",
        "it speaks plain text, and this end requires TLS");
  check(shed, {}, "it speaks plain text, and this end requires TLS",
        "it uses TLS, and the job has no cluster.tls");
  check(policy("old", days(-1)), coordinator, "it says that this end's certificate has expired",
        "its certificate has expired");
  const auto foreign = policy("shed", days(1), "theirs");
  check(foreign, coordinator, "its certificate is from another authority",
        "it trusts another authority");

  // A node with a foreign certificate may still trust our authority.
  fs::copy_file(folder / "ours/shed/authority.crt", folder / "theirs/shed/authority.crt",
                fs::copy_options::overwrite_existing);
  check(policy("shed", days(1), "theirs"), coordinator, "it trusts another authority",
        "its certificate is from another authority");
}

BOOST_AUTO_TEST_CASE(a_node_may_accept_its_peers_but_cannot_pose_as_the_coordinator) {
  const auto gate = policy("gate");
  BOOST_TEST(handshake(shed, gate, link_end::dials).dialler.line.is_open());
  BOOST_TEST(handshake(shed, gate).dialler.refusal ==
             R"(its certificate is that of node "gate", not the coordinator's)");
}

BOOST_AUTO_TEST_CASE(the_ends_agree_on_the_newest_protocol_that_both_speak) {
  const handshake both({}, {});
  BOOST_TEST(both.dialler.line.protocol() == newest_protocol);
  BOOST_TEST(both.acceptor.line.protocol() == newest_protocol);
  for (const auto& [line, agreed] :
       {std::pair("covey 0.1.0 protocol 1 timeout 9\n", 1U),
        std::pair("covey 0.1.0 protocol 1 timeout 9 other 7\n", 1U),
        std::pair("covey 9.0.0 protocol 2 timeout 9 newest 999 and more\n", newest_protocol)}) {
    channel_end acceptor({}, link_end::accepts);
    acceptor.receive(bytes_of(line));
    BOOST_TEST(acceptor.line.protocol() == agreed, line);
  }
}

BOOST_AUTO_TEST_CASE(the_released_line_is_accepted_and_ours_begins_as_the_release_expects) {
  std::string released;
  std::getline(std::ifstream(RELEASED_WIRE "/opening.txt"), released);
  for (const auto end : {link_end::accepts, link_end::dials_coordinator}) {
    channel_end ours({}, end);
    ours.receive(bytes_of(released + "\n"));
    BOOST_TEST(ours.line.protocol() == 1U, ours.refusal);
    BOOST_TEST(
        !std::ranges::search(ours.sent_bytes, bytes_of(" protocol 1 timeout 10000 ")).empty());
  }
}

BOOST_AUTO_TEST_CASE(ranges_of_protocols_that_do_not_overlap_are_refused_and_named) {
  for (const auto& [line, named] :
       {std::pair("covey 9.0.0 protocol 998 timeout 9 newest 999\n", "9.0.0 (protocol 998 to 999)"),
        std::pair("covey 0.0.1 protocol 0 timeout 9\n", "0.0.1 (protocol 0)")}) {
    channel_end acceptor({}, link_end::accepts);
    acceptor.receive(bytes_of(line));
    BOOST_TEST(acceptor.refusal ==
               fmt::format("it is covey {}, and this is covey {} (protocol 1 to {})", named,
                           COVEY_VERSION, newest_protocol));
    BOOST_TEST(!acceptor.line.is_open());
  }
}

BOOST_AUTO_TEST_CASE(a_line_that_never_ends_is_refused) {
  channel_end acceptor({}, link_end::accepts);
  acceptor.receive(bytes_of("covey " + std::string(300, '1')));
  BOOST_TEST(acceptor.refusal == "it does not speak covey's protocol");
}

BOOST_AUTO_TEST_CASE(credentials_with_another_nodes_key_are_bad_input) {
  fs::copy_file(folder / "ours/coordinator/node.key", folder / "ours/shed/node.key",
                fs::copy_options::overwrite_existing);
  BOOST_CHECK_THROW(credentials(folder / "ours/shed", ""), input_error);
}

BOOST_AUTO_TEST_CASE(no_second_authority_is_made_beside_certificates_whose_own_was_taken_away) {
  fs::remove_all(folder / "ours/authority");
  BOOST_CHECK_THROW(authority(folder / "ours"), input_error);
}

BOOST_AUTO_TEST_CASE(a_name_that_would_leave_the_folder_or_not_fit_a_certificate_is_refused) {
  for (const auto* name : {"", "..", "a/b", "authority", "a\nb", "\xff"}) {
    BOOST_CHECK_THROW(require_certifiable(name), input_error);
  }
  BOOST_CHECK_THROW(require_certifiable(std::string(65, 'a')), input_error);
  BOOST_TEST(policy("Zoë's shed").tls->name() == "Zoë's shed");
}

BOOST_AUTO_TEST_CASE(only_paths_that_really_lead_into_an_allowed_place_are_allowed) {
  const std::string open = folder / "open";
  fs::create_directories(open + "/inner");
  fs::create_directory(open + "ing");
  fs::create_directory_symlink(folder / "ours", open + "/link");
  const std::vector<std::string> allowed{open + "/", "rtsp://camera/1"};
  for (const auto& source : {open, open + "/inner", open + "/new.csv", allowed[1]}) {
    BOOST_TEST(is_allowed(source, allowed), source);
  }
  for (const auto& source : {open + "ing", open + "/../ours", open + "/link/shed", allowed[1] + "2",
                             folder.path().string(), open + std::string("ing\0/../open", 12)}) {
    BOOST_TEST(!is_allowed(source, allowed), source);
  }
  BOOST_TEST(!is_allowed("rtsp://camera/1", {"/"}));
}

BOOST_AUTO_TEST_CASE(a_pending_connection_is_evicted_by_newer_ones_and_by_time) {
  std::vector<int> evicted;
  pending_connections pending([&](int connection) { evicted.push_back(connection); }, {});
  for (std::size_t each = 0; each < pending_connections::capacity + 2; ++each) {
    pending.add(static_cast<int>(each), seconds(3));
  }
  BOOST_TEST((evicted == std::vector{0, 1}));
  pending.remove(2);
  pending.advance(seconds(3));
  BOOST_TEST(evicted.size() == 2U);
  pending.advance(seconds(1));
  BOOST_TEST(evicted.size() == pending_connections::capacity + 1);
  BOOST_TEST(std::ranges::count(evicted, 2) == 0);
}

BOOST_AUTO_TEST_CASE(pending_connections_cannot_fill_the_log) {
  int warnings = 0;
  pending_connections pending({}, [&](const std::string&) { ++warnings; });
  for (int each = 0; each < 1000; ++each) pending.warn("the same");
  BOOST_TEST(warnings == 1);
  for (int each = 0; each < 1000; ++each) pending.warn(std::to_string(each));
  BOOST_TEST(warnings == 20);
  pending.advance(seconds(10));
  for (int each = 0; each < 1000; ++each) pending.warn(std::to_string(each));
  BOOST_TEST(warnings == 21);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
