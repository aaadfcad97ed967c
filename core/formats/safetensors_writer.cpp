#include "core/formats/safetensors_writer.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace covey {

std::string write_safetensors(std::vector<safetensors_entry> tensors) {
  using enum element_type;
  const std::map<element_type, const char*> names{
      {float64, "F64"}, {float32, "F32"}, {float16, "F16"}, {bfloat16, "BF16"}, {int64, "I64"},
      {int32, "I32"},   {int16, "I16"},   {int8, "I8"},     {uint64, "U64"},    {uint32, "U32"},
      {uint16, "U16"},  {uint8, "U8"},    {boolean, "BOOL"}};
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& tensor) { return stored_size_of(tensor.value.type); });
  nlohmann::json header{{"__metadata__", {{"format", "pt"}}}};
  std::size_t size = 0;
  for (auto& [name, value] : tensors) {
    if (header.contains(name)) {
      value.bytes = {};
      continue;
    }
    header[name] = {{"dtype", names.at(value.type)},
                    {"shape", value.shape},
                    {"data_offsets", {size, size + value.bytes.size()}}};
    size += value.bytes.size();
  }

  auto text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  auto file = std::string(reinterpret_cast<const char*>(&length), sizeof length) + text;
  file.reserve(file.size() + size);
  for (const auto& [name, value] : tensors) {
    file.append(reinterpret_cast<const char*>(value.bytes.data()), value.bytes.size());
  }
  return file;
}

}  // namespace covey
