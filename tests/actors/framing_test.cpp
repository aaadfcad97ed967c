#include "actors/net/framing.hpp"

#include <boost/test/unit_test.hpp>

#include <map>
#include <random>

#include "core/error.hpp"

namespace covey {
namespace {

using bytes = std::vector<std::byte>;

message bulk_of(std::size_t floats, float value = 1) {
  return model_blocks{.blocks = {pack_dense(0, std::vector<float>(floats, value))}};
}

bytes header(std::size_t length, lane on, bool last) {
  const auto word = 4 * length + (last ? 2 : 0) + (on == lane::bulk ? 1 : 0);
  return {std::byte(word), std::byte(word >> 8), std::byte(word >> 16), std::byte(word >> 24)};
}

/// A writer and a reader, with the stream between them.
struct connection {
  bool send_chunk(std::size_t most = max_chunk_bytes) {
    const auto next = writer.take(most);
    if (!next) return false;
    BOOST_TEST(next->body.size() <= most);
    stream.insert(stream.end(), next->header.begin(), next->header.end());
    stream.insert(stream.end(), next->body.begin(), next->body.end());
    return true;
  }

  void receive(std::span<const std::byte> piece) {
    reader.feed(piece, [&](lane on, std::size_t size, std::optional<bytes> whole) {
      counted += size;
      if (whole) arrived.emplace_back(on, std::move(*whole));
    });
  }

  void flush() {
    while (send_chunk()) continue;
    receive(std::exchange(stream, {}));
  }

  std::vector<bytes> arrived_on(lane wanted) const {
    std::vector<bytes> found;
    for (const auto& [on, content] : arrived) {
      if (on == wanted) found.push_back(content);
    }
    return found;
  }

  frame_writer writer;
  frame_reader reader;
  bytes stream;
  std::vector<std::pair<lane, bytes>> arrived;
  std::size_t counted = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(framing, connection)

BOOST_AUTO_TEST_CASE(messages_arrive_whole_and_in_order_however_the_stream_is_cut) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937 random(seed);
    connection link;
    std::map<lane, std::vector<bytes>> sent;
    for (int count = 0; count < 20; ++count) {
      const auto size = count == 7 ? 5000 : 1 + random() % 300;
      const auto content = random() % 2 == 0 ? bulk_of(size, static_cast<float>(count))
                                             : refusal{std::string(size, 'x')};
      sent[lane_of(content)].push_back(encode(content));
      link.writer.queue(content, {});
      for (auto left = random() % 4; left > 0; --left) link.send_chunk(1 + random() % 200);
    }
    while (link.send_chunk(1 + random() % 200)) continue;
    for (std::span rest(link.stream); !rest.empty();) {
      const auto size = std::min<std::size_t>(rest.size(), 1 + random() % (1 + seed * seed));
      link.receive(rest.first(size));
      rest = rest.subspan(size);
    }
    for (const auto on : {lane::control, lane::bulk}) BOOST_TEST((link.arrived_on(on) == sent[on]));
    BOOST_TEST(link.counted == link.stream.size());
  }
}

BOOST_AUTO_TEST_CASE(a_header_holds_the_lane_the_last_mark_and_the_length) {
  writer.queue(bulk_of(1000), {});
  send_chunk(300);
  BOOST_TEST((bytes(stream.begin(), stream.begin() + 4) == header(300, lane::bulk, false)));
  stream.clear();
  writer.queue(stop{}, {});
  send_chunk();
  BOOST_TEST((bytes(stream.begin(), stream.begin() + 4) ==
              header(encode(stop{}).size(), lane::control, true)));
}

BOOST_AUTO_TEST_CASE(control_overtakes_bulk_that_is_half_sent) {
  writer.queue(bulk_of(1000), {});
  send_chunk(2000);
  writer.queue(stop{}, {});
  flush();
  BOOST_TEST_REQUIRE(arrived.size() == 2U);
  BOOST_TEST((arrived[0] == std::pair(lane::control, encode(stop{}))));
  BOOST_TEST((arrived[1] == std::pair(lane::bulk, encode(bulk_of(1000)))));
}

BOOST_AUTO_TEST_CASE(bulk_waits_for_credit_and_control_does_not) {
  const auto large = bulk_of(initial_credit * 3 / 4 / sizeof(float));
  for (int count = 0; count < 4; ++count) writer.queue(large, {});
  flush();
  BOOST_TEST(arrived_on(lane::bulk).size() == 2U);

  writer.queue(stop{}, {});
  writer.add_credit(2 * encode(large).size() - initial_credit);  // Exactly what was overdrawn.
  flush();
  BOOST_TEST(arrived_on(lane::control).size() == 1U);
  BOOST_TEST(arrived_on(lane::bulk).size() == 2U);

  writer.add_credit(1);
  flush();
  BOOST_TEST(arrived_on(lane::bulk).size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_keepalive_in_the_middle_of_a_message_is_skipped) {
  writer.queue(bulk_of(1000), {});
  send_chunk(2000);
  stream.insert(stream.end(), keepalive.begin(), keepalive.end());
  flush();
  BOOST_TEST((arrived_on(lane::bulk) == std::vector(1, encode(bulk_of(1000)))));
}

BOOST_AUTO_TEST_CASE(huge_credit_does_not_wrap_around) {
  for (int count = 0; count < 20; ++count) writer.add_credit(std::uint64_t{1} << 63);
  writer.add_credit(-initial_credit);
  writer.queue(bulk_of(1), {});
  BOOST_TEST(send_chunk());
}

BOOST_AUTO_TEST_CASE(an_empty_or_oversized_chunk_is_refused_at_its_header) {
  BOOST_CHECK_NO_THROW(connection().receive(header(max_chunk_bytes, lane::bulk, true)));
  for (const std::size_t length : {std::size_t{0}, max_chunk_bytes + 1, std::size_t{0x3fffffff}}) {
    BOOST_CHECK_THROW(connection().receive(header(length, lane::bulk, true)), protocol_error);
  }
}

BOOST_AUTO_TEST_CASE(a_message_is_refused_at_the_header_that_would_make_it_too_long) {
  for (const auto on : {lane::control, lane::bulk}) {
    connection link;
    for (std::size_t size = 0; size < max_message_bytes; size += max_chunk_bytes) {
      link.receive(header(max_chunk_bytes, on, false));
      link.receive(bytes(max_chunk_bytes));
    }
    BOOST_CHECK_THROW(link.receive(header(1, on, true)), protocol_error);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
