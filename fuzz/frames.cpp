// The size of the pieces in which it arrives, then all that a peer sends on a plain connection.

#include <algorithm>

#include "actors/net/channel.hpp"
#include "actors/net/framing.hpp"
#include "fuzz/target.hpp"

namespace covey::fuzz {

std::vector<std::string> seeds() {
  std::string stream = "\7";
  channel line({}, link_end::dials, [&](bytes out) { stream += text_of(out); });
  frame_writer writer;
  writer.queue(model_blocks{}, {});
  writer.queue(hello{.name = "shed"}, {});
  while (const auto next = writer.take(20)) stream += text_of(next->header) + text_of(next->body);
  return {stream, stream + text_of(keepalive)};
}

void consume(bytes input) {
  const std::size_t piece = 1 + take_byte(input);
  channel line({}, piece % 2 == 0 ? link_end::accepts : link_end::dials, [](bytes) {});
  frame_reader reader;
  std::size_t fed = 0;
  std::size_t delivered = 0;
  const auto on_chunk = [&](lane, std::size_t, const auto& whole) {
    if (whole) delivered += whole->size();
    require(line.is_open() && delivered < fed, "only what was sent on an open link is delivered");
  };
  while (!input.empty()) {
    const auto next = input.first(std::min(piece, input.size()));
    input = input.subspan(next.size());
    fed += next.size();
    line.receive(
        next, [] {}, [&](bytes content) { reader.feed(content, on_chunk); });
  }
}

}  // namespace covey::fuzz
