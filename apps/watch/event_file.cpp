#include "apps/watch/event_file.hpp"

#include <boost/crc.hpp>

#include <array>
#include <bit>
#include <chrono>

#include "apps/plain_text.hpp"
#include "apps/watch/figures.hpp"

// The file is a series of TFRecords, each holding one `Event` of TensorBoard's protobuf schema.

namespace covey {
namespace {

constexpr std::string_view event_prefix = "events.out.tfevents.";
constexpr std::string_view event_suffix = ".covey";

struct scalar {
  std::string_view event;
  const char* field;
  std::string_view tag;
};

constexpr scalar scalars[]{
    {"evaluation", "/accuracy", "accuracy"},
    {"evaluation", "/loss", "loss/test"},
    {"evaluation", "/train_loss", "loss/train"},
    {"evaluation", "/syncs", "traffic/synchronisations"},
    {"evaluation", "/bytes/wire", "traffic/wire_bytes"},
    {"sync", "/variance", "fda/variance"},
    {"sync", "/theta", "fda/theta"},
    {"sync", "/step_ms", "step_ms"},
};

template <class Number>
std::string fixed(Number value) {
  static_assert(std::endian::native == std::endian::little);
  const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
  return {bytes.begin(), bytes.end()};
}

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

enum class wire_type : std::uint8_t { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

std::string key(unsigned field, wire_type type) {
  return varint(field << 3 | static_cast<unsigned>(type));
}

std::string bytes_field(unsigned field, std::string_view content) {
  return key(field, wire_type::bytes) + varint(content.size()) + std::string(content);
}

std::string scalar_field(std::string_view tag, float value) {
  return bytes_field(1, bytes_field(1, tag) + key(2, wire_type::fixed32) + fixed(value));
}

std::string masked_crc32c(std::string_view bytes) {
  boost::crc_optimal<32, 0x1edc6f41, ~0U, ~0U, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return fixed<std::uint32_t>(std::rotr<std::uint32_t>(crc.checksum(), 15) + 0xa282ead8);
}

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

event_file::event_file(const std::filesystem::path& folder)
    : began_(wall_time()),
      file_(folder / fmt::format("{}{:.0f}{}", event_prefix, began_, event_suffix)) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const auto name = entry.path().filename().string();
    if (name.starts_with(event_prefix) && name.ends_with(event_suffix)) remove(entry.path());
  }
  write(key(1, wire_type::fixed64) + fixed(began_) + bytes_field(3, "brain.Event:2"));
}

void event_file::add(const json& event) {
  std::string summary;
  for (const auto& [kind, field, tag] : scalars) {
    if (event.value("event", "") != kind) continue;
    const auto value = event.value(json::json_pointer(field), json());
    if (value.is_number()) summary += scalar_field(tag, value.get<float>());
  }
  for (const auto& [name, node, value] : figures_in(event)) {
    summary += scalar_field(printable(name + (node ? "/node/" + *node : "/mean")),
                            static_cast<float>(value));
  }
  if (summary.empty()) return;
  write(key(1, wire_type::fixed64) + fixed(began_ + event.value("seconds", 0.0)) +
        key(2, wire_type::varint) + varint(event.value("step", std::uint64_t{0})) +
        bytes_field(5, summary));
}

void event_file::write(const std::string& record) {
  const auto length = fixed<std::uint64_t>(record.size());
  file_.append(length + masked_crc32c(length) + record + masked_crc32c(record));
}

}  // namespace covey
