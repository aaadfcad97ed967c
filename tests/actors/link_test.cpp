#include "actors/net/link.hpp"

#include <sys/socket.h>

#include <boost/test/unit_test.hpp>
#include <caf/actor_system.hpp>
#include <caf/scoped_actor.hpp>

#include "actors/net/framing.hpp"
#include "actors/runtime.hpp"

namespace covey {
namespace {

/// A real link on loopback, whose owner is the test, and whose peer is a plain socket.
struct accepted_link {
  accepted_link() : socket(listen_and_dial()) {
    const timeval deadline{.tv_sec = 30};
    setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &deadline, sizeof deadline);
  }

  socket_handle listen_and_dial() {
    auto listener = listen_on({"127.0.0.1", 0});
    const auto address = local_endpoint(listener.get());
    accept_links(actors.system(), std::move(listener), caf::actor_cast<link_owner>(owner));
    return dial(address, seconds(30));
  }

  void put(std::span<const std::byte> bytes) const {
    BOOST_REQUIRE(send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) ==
                  std::ssize(bytes));
  }

  /// As one chunk.
  void put(lane on, std::span<const std::byte> bytes) const {
    const auto header = static_cast<std::uint32_t>(bytes.size() << 2 | 2 | (on == lane::bulk));
    put(std::as_bytes(std::span(&header, 1)));
    put(bytes);
  }

  void put(const message& content) const { put(lane_of(content), encode(content)); }

  /// Returns the `hello` as the owner got it.
  received open(std::string_view line) {
    put(std::as_bytes(std::span(line)));
    for (char each = 0; each != '\n';) BOOST_REQUIRE(recv(socket.get(), &each, 1, 0) == 1);
    put(hello{});
    return owner_gets<received>();
  }

  template <class Event>
  Event owner_gets() {
    std::optional<Event> event;
    owner->receive([&](Event& next) { event = next; },
                   caf::after(std::chrono::seconds(30)) >> [] {});
    return event.value();
  }

  /// Skips messages of other types. A link that hears nothing closes, which ends the wait.
  template <class Content>
  Content peer_gets() {
    std::optional<Content> found;
    for (std::byte each{}; !found;) {
      BOOST_REQUIRE(recv(socket.get(), &each, 1, 0) == 1);
      reader.feed({&each, 1}, [&](lane from, std::size_t, const auto& whole) {
        const auto content = decode(from, whole.value(), nullptr).value();
        if (const auto* wanted = std::get_if<Content>(&content)) found = *wanted;
      });
    }
    return *found;
  }

  runtime actors{1};
  caf::scoped_actor owner{actors.system()};
  socket_handle socket;
  frame_reader reader;
};

constexpr auto released_line = "covey 0.1.0 protocol 1 timeout 9\n";
constexpr auto newer_line = "covey 9.0.0 protocol 1 timeout 9 newest 999\n";

/// 64 KiB for the bulk lane: the table of segments, the root pointer, and an Envelope of type 999.
std::vector<std::uint64_t> future_message(bool optional) {
  std::vector<std::uint64_t> words{8191ULL << 32, 0x0001'0002'0000'0000, 0,
                                   999U | (optional ? 1U << 16 : 0)};
  words.resize(8192);
  return words;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(links, accepted_link)

BOOST_AUTO_TEST_CASE(a_released_peer_is_known_by_its_protocol) {
  const auto first = open(released_line);
  BOOST_TEST(first.from.protocol() == 1U);
  BOOST_TEST(std::get<hello>(first.content).protocol == 1U);
}

BOOST_AUTO_TEST_CASE(an_unknown_optional_message_is_skipped_and_its_credit_returned) {
  const auto first = open(newer_line);
  BOOST_TEST(first.from.protocol() == newest_protocol);
  BOOST_TEST(std::get<hello>(first.content).protocol == newest_protocol);

  const auto words = future_message(true);
  put(lane::bulk, std::as_bytes(std::span(words)));
  BOOST_TEST(peer_gets<credit>().bytes == 64U << 10);
  put(stop{});
  BOOST_TEST(std::holds_alternative<stop>(owner_gets<received>().content));
}

BOOST_AUTO_TEST_CASE(an_unknown_required_message_ends_the_link) {
  open(newer_line);
  const auto words = future_message(false);
  put(lane::bulk, std::as_bytes(std::span(words)));
  BOOST_TEST(owner_gets<link_lost>().reason ==
             "a message is of a type that this version lacks, number 999");
}

BOOST_AUTO_TEST_CASE(a_link_answers_a_probe_only_once_its_owner_has_admitted_the_peer) {
  static constexpr std::array<std::byte, 1000> filler{};
  const auto connection = open(released_line).from;
  put(pipeline_message(gauge_part{true, {filler}}));
  BOOST_TEST(std::holds_alternative<pipeline_message>(owner_gets<received>().content));

  connection.configure({}, std::make_shared<node_registry>(), 0);
  connection.send(stop{});
  peer_gets<stop>();
  for (const bool last : {false, false, true}) put(pipeline_message(gauge_part{last, {filler}}));
  BOOST_TEST(std::get<gauge_reading>(peer_gets<pipeline_message>()).bytes == 2000U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
