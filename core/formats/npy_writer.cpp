#include "core/formats/npy_writer.hpp"

#include <fmt/format.h>

#include <fstream>

#include "core/formats/append_file.hpp"
#include "core/formats/stored_array.hpp"

namespace covey {

void npy_writer::append(const tensor_value& value) {
  auto shape = value.shape.empty() ? tensor_shape{1} : value.shape;
  shape[0] += rows();
  if (!shape_.empty() &&
      (value.type != type_ ||
       !std::ranges::equal(std::span(shape).subspan(1), std::span(shape_).subspan(1)))) {
    throw std::invalid_argument(fmt::format("{}: cannot join {} to {} along the first axis",
                                            file_.string(), describe(value.type, value.shape),
                                            describe(type_, shape_)));
  }
  const auto header = npy_header_for(value.type, shape);
  const std::string_view bytes(value.as<char>().data(), value.bytes.size());
  if (shape_.empty()) {
    try {
      append_file(file_).append(header + std::string(bytes));
    } catch (const std::system_error&) {
      std::error_code ignored;
      std::filesystem::remove(file_, ignored);
      throw;
    }
  } else {
    // The header counts the rows only once they are there.
    append_file(file_).append(bytes);
    if (!(std::ofstream(file_, std::ios::in | std::ios::binary) << header << std::flush)) {
      throw fmt::system_error(errno, "cannot write {}", file_.string());
    }
  }
  type_ = value.type;
  shape_ = std::move(shape);
}

}  // namespace covey
