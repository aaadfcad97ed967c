#include <boost/test/unit_test.hpp>

#include <capnp/any.h>
#include <capnp/serialize-packed.h>
#include <capnp/serialize.h>
#include <kj/io.h>

#include <filesystem>
#include <fstream>

#include "core/error.hpp"
#include "messages/message.hpp"

namespace covey {
namespace {

// A message on the bulk lane is plain words: its table of segments, a pointer to the Envelope, and
// then its two words of data and its pointer. The second word has the type and the flag.
constexpr std::uint64_t envelope_pointer = 0x0001'0002'0000'0000;
constexpr std::uint64_t one_word_and_a_pointer = 0x0001'0001'0000'0000;
constexpr std::uint64_t optional_flag = 1 << 16;
constexpr std::uint64_t future_type = 999;

std::optional<message> decode_words(std::vector<std::uint64_t> words) {
  words.insert(words.begin(), {(words.size() + 1) << 32, envelope_pointer});
  return decode(lane::bulk, std::as_bytes(std::span(words)), nullptr);
}

/// It depends neither on the order of a message's parts, nor on added fields that are left unset.
std::string canonical_form(lane from, const std::vector<std::byte>& bytes) {
  kj::ArrayInputStream stream({reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()});
  const auto form = [](capnp::MessageReader&& reader) {
    const auto words = reader.getRoot<capnp::AnyStruct>().canonicalize();
    return std::string(words.asChars().begin(), words.asChars().end());
  };
  return from == lane::bulk ? form(capnp::InputStreamMessageReader(stream))
                            : form(capnp::PackedMessageReader(stream));
}

}  // namespace

BOOST_AUTO_TEST_CASE(every_message_that_the_release_sent_is_read_and_written_back_the_same) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(RELEASED_WIRE)) {
    if (entry.path().extension() == ".txt") continue;
    const auto from = entry.path().extension() == ".bulk" ? lane::bulk : lane::control;
    std::vector<std::byte> bytes(entry.file_size());
    std::ifstream(entry.path(), std::ios::binary)
        .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
    BOOST_TEST_CONTEXT(entry.path().filename()) {
      const auto content = decode(from, bytes, nullptr).value();
      BOOST_TEST((lane_of(content) == from));
      BOOST_TEST((canonical_form(from, encode(content)) == canonical_form(from, bytes)));
    }
    ++count;
  }
  BOOST_TEST(count >= 80);
}

BOOST_AUTO_TEST_CASE(a_message_of_an_unknown_type_is_skipped_only_if_it_is_optional) {
  BOOST_TEST(!decode_words({7, future_type | optional_flag, 0}).has_value());
  BOOST_CHECK_THROW(decode_words({7, future_type, 0}), protocol_error);

  constexpr std::uint64_t pipeline = 25;
  BOOST_TEST(!decode_words({0, pipeline | optional_flag, one_word_and_a_pointer, future_type, 0})
                  .has_value());
  BOOST_CHECK_THROW(decode_words({0, pipeline, one_word_and_a_pointer, future_type, 0}),
                    protocol_error);
}

BOOST_AUTO_TEST_CASE(an_optional_message_of_a_known_type_is_read_and_checked) {
  BOOST_TEST(std::get<credit>(decode_words({7, optional_flag, 0}).value()).bytes == 7U);
  constexpr std::uint64_t assignment_with_no_shards = 5;
  BOOST_CHECK_THROW(decode_words({0, assignment_with_no_shards | optional_flag, 0}),
                    protocol_error);
}

BOOST_AUTO_TEST_CASE(a_value_that_its_enum_lacks_is_refused) {
  // StateBlocks has two words of data, and its part is the second.
  const auto with_part = [](std::uint64_t part) {
    return decode_words({0, 29, 0x0001'0002'0000'0000, 0, part, 0}).value();
  };
  BOOST_TEST((std::get<state_blocks>(with_part(4)).part == state_part::residue));
  BOOST_CHECK_THROW(with_part(200), protocol_error);
}

BOOST_AUTO_TEST_CASE(blocks_on_the_control_lane_are_refused) {
  // Packed: a table for four words, the pointer to the Envelope, a word of zeros, type 19, a null
  // pointer.
  const std::array<std::uint8_t, 11> packed{0x10, 4, 0x50, 2, 1, 0, 0, 0x01, 19, 0, 0};
  BOOST_CHECK_EXCEPTION(
      decode(lane::control, std::as_bytes(std::span(packed)), nullptr), protocol_error,
      [](const auto& error) {
        return std::string_view(error.what()).starts_with("bulk came on the control");
      });
}

}  // namespace covey
