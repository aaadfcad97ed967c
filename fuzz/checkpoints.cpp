// Whether to correct the checksums, which would otherwise hide the records, then a checkpoint file.

#include <zlib.h>

#include <array>
#include <cstring>
#include <sstream>

#include "fuzz/target.hpp"
#include "messages/checkpoint_file.hpp"

namespace covey::fuzz {
namespace {

void mend_checksums(std::string& file) {
  std::array<std::uint32_t, 2> head{};
  auto& [size, checksum] = head;
  uLong sum = 0;
  for (std::size_t at = 8; at + sizeof head <= file.size(); at += sizeof head + size) {
    std::memcpy(head.data(), &file[at], sizeof head);
    if (size > file.size() - at - sizeof head) return;
    checksum = sum = crc32(sum, reinterpret_cast<const Bytef*>(&file[at + sizeof head]), size);
    std::memcpy(&file[at], head.data(), sizeof head);
  }
}

std::string ending_with(const checkpoint_record& manifest) {
  const auto path = as_file("checkpoint", {});
  checkpoint_file file(path);
  file.add_array(state_part::model, std::array{1.0F, 2.0F});
  file.add(manifest);
  file.publish();
  return '\1' + content_of(path);
}

}  // namespace

std::vector<std::string> seeds() {
  return {ending_with(worker_checkpoint{9, 4}),
          ending_with(run_checkpoint{
              {.stamp = 7, .reached = committed_model{}, .workers = {{"shed", 5, 0, true, false}}},
              1,
              {{"seed", "1"}},
              {},
              {{{"weight", {2, 3}}}}})};
}

void consume(bytes input) {
  const bool mends = take_byte(input) != 0;
  auto content = text_of(input);
  if (mends) mend_checksums(content);
  std::istringstream file(content);
  std::map<state_part, std::vector<float>> arrays;
  read_checkpoint(file, [&](const state_piece& piece) {
    require(piece.values.size() <= max_block_size, "a piece is at most a block");
    append_piece(arrays[piece.part], piece);
  });
}

}  // namespace covey::fuzz
