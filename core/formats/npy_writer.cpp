#include "core/formats/npy_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/error.hpp"
#include "core/formats/npy_types.hpp"

namespace covey {
namespace {

/// The header's length does not depend on the first axis, so it can be overwritten in place.
std::string header_for(element_type type, const tensor_shape& shape) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t most_digits = 20;
  constexpr auto preamble = npy_magic.size() + 4;
  auto text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                          size_of(type) == 1 ? '|' : '<',
                          std::ranges::find(npy_types, type, &npy_type::type)->code,
                          fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const auto longest = preamble + text.size() + most_digits - std::to_string(shape[0]).size();
  text.resize((longest / alignment + 1) * alignment - preamble, ' ');
  text.back() = '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size()),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(npy_magic) + version_and_length + text;
}

}  // namespace

npy_writer::npy_writer(std::filesystem::path file)
    : file_(std::move(file)), out_(file_, std::ios::binary) {
  if (!out_) {
    throw input_error("{}: cannot be written: {}", file_.string(),
                      std::generic_category().message(errno));
  }
}

npy_writer::~npy_writer() {
  if (out_.is_open()) write_header();
}

void npy_writer::append(const tensor_value& value) {
  if (size_of(value.type) == 0) {
    throw input_error("{}: NumPy has no such type as this output's", file_.string());
  }
  auto shape = value.shape.empty() ? tensor_shape{1} : value.shape;
  const auto rows = std::exchange(shape[0], shape_.empty() ? 0 : shape_[0]);
  if (shape_.empty()) {
    type_ = value.type;
    shape_ = shape;
    write_header();
  }
  if (value.type != type_ || shape != shape_) {
    throw input_error("{}: cannot join {} to {} along the first axis", file_.string(),
                      describe(value.type, value.shape), describe(type_, shape_));
  }
  out_.write(value.as<char>().data(), static_cast<std::streamsize>(value.bytes.size()));
  check();
  shape_[0] += rows;
}

void npy_writer::finish() {
  write_header();
  check();
}

void npy_writer::write_header() {
  out_.seekp(0) << header_for(type_, shape_.empty() ? tensor_shape{0} : shape_);
  out_.seekp(0, std::ios::end).flush();
}

void npy_writer::check() const {
  if (!out_) throw std::system_error(errno, std::generic_category(), file_.string());
}

}  // namespace covey
