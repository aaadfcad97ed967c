// Moves blocks over one link between two processes, as a worker's updates travel.
//
//   covey_bulk receive HOST:PORT     prints the bytes a second of payload that arrived
//   covey_bulk send HOST:PORT MB

#include <fmt/core.h>

#include <iostream>

#include "actors/runtime.hpp"
#include "actors/shell.hpp"

namespace covey {
namespace {

constexpr std::size_t block_bytes = 64'000;
constexpr std::size_t blocks_in_a_run = 4;
constexpr std::size_t window = 8 << 20;

struct arrivals {
  instant first;
  double bytes = 0;
};

void receive(runtime& actors, const endpoint& address) {
  const auto owner =
      actors.system().spawn([](link_owner::pointer self) -> link_owner::behavior_type {
        const auto seen = std::make_shared<arrivals>();
        return {[self, seen](received& mail) {
                  const auto* run = std::get_if<update_blocks>(&mail.content);
                  if (run == nullptr) {
                    seen->first = now();
                    return mail.from.configure({}, std::make_shared<node_registry>(), window);
                  }
                  for (const auto& block : run->blocks)
                    seen->bytes += static_cast<double>(block.bytes.size());
                  if (run->round.number > 0) return;
                  fmt::print("{}\n", seen->bytes / (now() - seen->first).count());
                  self->quit();
                },
                [self](const link_lost&) { self->quit(); }};
      });
  accept_links(actors.system(), listen_on(address), owner);
}

/// Rounds count down to the last run.
void send(runtime& actors, const endpoint& address, std::size_t megabytes) {
  const auto owner =
      actors.system().spawn([](link_owner::pointer self) -> link_owner::behavior_type {
        return {[](received&) {}, [self](const link_lost&) { self->quit(); }};
      });
  const auto peer = open_link(actors.system(), dial(address, seconds(5)), owner);
  peer.send(attach{});
  std::vector<packed_block> blocks;
  const std::vector<float> values(block_bytes / sizeof(float), 1);
  while (blocks.size() < blocks_in_a_run) blocks.push_back(pack_dense(0, values));
  for (auto left = megabytes * 1'000'000 / (block_bytes * blocks_in_a_run); left-- > 0;) {
    peer.send(update_blocks{{left}, blocks});
  }
}

}  // namespace
}  // namespace covey

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments, arguments + count);
  covey::runtime actors(1);
  const auto address = covey::parse_endpoint(words.at(2));
  words.at(1) == "send" ? covey::send(actors, address, std::stoul(words.at(3)))
                        : covey::receive(actors, address);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
