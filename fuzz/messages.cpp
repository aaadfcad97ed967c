// The lane, then a message.

#include "core/error.hpp"
#include "fuzz/target.hpp"
#include "messages/message.hpp"

namespace covey::fuzz {
namespace {

template <class... Types>
void add_one_of_each(std::vector<message>& all, const std::variant<Types...>& /*kinds*/) {
  (all.emplace_back(Types{}), ...);
}

}  // namespace

std::vector<std::string> seeds() {
  static constexpr std::byte values[8]{};
  const std::vector<packed_block> blocks(2, {1, block_format::dense, values});
  const std::string hash(64, 'a');
  std::vector<message> all{
      hello{.version = "1", .name = "shed"},
      monitor_states{.values = {1, 2}},
      run_start{.shards = {{"gate", 1}}},
      node_report{.actors = {{.role = "shard", .facts = {{"round", 1.0}}}},
                  .links = {{"gate"}},
                  .trace = {{}}},
      update_blocks{.blocks = blocks},
      model_blocks{.blocks = blocks},
      snapshot_blocks{.blocks = blocks},
      pipeline_message(station_assignment{.index = 1,
                                          .limits = {{}, {}},
                                          .input = {{"a.npy"}},
                                          .model_inputs = {{"x", element_type::float32, {1, 2}}}}),
      pipeline_message(station_order{.stages = {{{hash, 1}, {0}, {{1, {1}}}}}, .direct = {1}}),
      pipeline_message(probe_order{{hash, 1}}),
      pipeline_message(file_request{hash}),
      pipeline_message(file_part{hash, 0, {values}}),
      pipeline_message(tensor_part{.shape = {2}, .bytes = {values}}),
      pipeline_message(dial_order{{{1, "gate", 2}}})};
  add_one_of_each(all, message());
  add_one_of_each(all, pipeline_message());
  std::vector<std::string> valid;
  for (const auto& each : all) {
    const auto seed = static_cast<char>(lane_of(each)) + text_of(encode(each));
    try {
      consume(std::as_bytes(std::span(seed)));
      valid.push_back(seed);
    } catch (const protocol_error& error) {
      fmt::print(stderr, "no seed from a blank message of type {}: {}\n", each.index(),
                 error.what());
    }
  }
  require(2 * valid.size() > all.size(), "most blank messages are valid");
  return valid;
}

void consume(bytes input) {
  const auto from = take_byte(input) % 2 == 0 ? lane::control : lane::bulk;
  const auto owner = std::make_shared<std::vector<std::byte>>(input.begin(), input.end());
  const auto content = decode(from, *owner, owner);
  if (const auto* update = content ? std::get_if<update_blocks>(&*content) : nullptr) {
    for (const auto& block : update->blocks) {
      require(block.bytes.empty() ||
                  (block.bytes.data() >= owner->data() &&
                   block.bytes.data() + block.bytes.size() <= owner->data() + owner->size()),
              "blocks lie inside their message");
    }
  }
}

}  // namespace covey::fuzz
