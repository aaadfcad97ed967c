#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <utility>

#include "core/error.hpp"
#include "core/formats/stored_array.hpp"
#include "core/onnx/encoded_value.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

struct npy_type {
  element_type type;
  std::string_view code;  ///< Follows the byte order in a header's `descr`.
};

constexpr std::array npy_types{
    npy_type{element_type::float16, "f2"}, npy_type{element_type::float32, "f4"},
    npy_type{element_type::float64, "f8"}, npy_type{element_type::int8, "i1"},
    npy_type{element_type::int16, "i2"},   npy_type{element_type::int32, "i4"},
    npy_type{element_type::int64, "i8"},   npy_type{element_type::uint8, "u1"},
    npy_type{element_type::uint16, "u2"},  npy_type{element_type::uint32, "u4"},
    npy_type{element_type::uint64, "u8"},  npy_type{element_type::boolean, "b1"},
};

constexpr std::uint64_t longest_header = 1 << 16;
constexpr std::size_t most_axes = 32;
constexpr std::uint64_t transposed_bytes_at_once = 8 << 20;

/// The Python dictionary that describes an array.
class npy_header {
public:
  npy_header(const byte_store& store, std::string origin) : origin_(std::move(origin)) {
    const auto start = take(store, std::min<std::uint64_t>(store.size(), npy_magic.size()));
    if (!npy_magic.starts_with(start)) {
      throw input_error("{}: not a NumPy array{}", origin_,
                        start.starts_with('\x80') ? ", but a pickle; save it with numpy.save" : "");
    }
    const int version = static_cast<unsigned char>(take(store, 2)[0]);
    if (version < 1 || version > 3) {
      throw input_error("{}: version {} of the .npy format cannot be read", origin_, version);
    }
    std::uint32_t length = 0;
    take(store, version == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&length), sizeof length);
    if (length > longest_header) throw damaged();
    text_ = take(store, length);
    std::erase(text_, ' ');
    std::ranges::replace(text_, '"', '\'');
  }

  std::uint64_t size() const { return size_; }
  bool big_endian() const { return value_of("descr").starts_with("'>"); }

  bool fortran_order() const {
    const auto value = value_of("fortran_order");
    if (!value.starts_with("True") && !value.starts_with("False")) throw damaged();
    return value.starts_with("True");
  }

  /// Sets the array's type.
  void read_type(stored_array& array) const {
    auto code = value_of("descr");
    if (code.starts_with('[')) {
      throw input_error("{}: it holds records with named fields; save a plain array", origin_);
    }
    if (!code.starts_with('\'')) throw damaged();
    code = code.substr(1, code.find('\'', 1) - 1);
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code.starts_with('O')) {
      throw input_error(
          "{}: it holds pickled Python objects, which are never loaded; save an array of numbers, "
          "with rows of one length",
          origin_);
    }
    if (code.find_first_of("US") == 0) {
      std::uint32_t length = 0;
      std::from_chars(code.data() + 1, code.data() + code.size(), length);
      if (length == 0) throw damaged();
      array.type = element_type::encoded;
      array.character_bytes = code[0] == 'U' ? sizeof(char32_t) : 1;
      array.string_bytes = length * array.character_bytes;
      return;
    }
    const auto* found = std::ranges::find(npy_types, code, &npy_type::code);
    if (found != npy_types.end()) return void(array.type = found->type);
    throw input_error("{}: its type {:?} cannot be read; save it as float32", origin_, code);
  }

  tensor_shape shape() const {
    auto rest = value_of("shape");
    if (!rest.starts_with('(')) throw damaged();
    rest.remove_prefix(1);
    tensor_shape axes;
    while (!rest.starts_with(')')) {
      std::int64_t length = 0;
      const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), length);
      if (error != std::errc() || length < 0 || axes.size() == most_axes) throw damaged();
      axes.push_back(length);
      rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
      if (rest.starts_with('L')) rest.remove_prefix(1);  // The suffix of a Python 2 long integer.
      if (rest.starts_with(',')) rest.remove_prefix(1);
    }
    return axes;
  }

private:
  std::string take(const byte_store& store, std::uint64_t count) {
    if (count > store.size() - size_) {
      throw input_error("{}: truncated: it has no whole .npy header", origin_);
    }
    std::string bytes(count, 0);
    store.read(size_, std::as_writable_bytes(std::span(bytes)));
    size_ += count;
    return bytes;
  }

  /// The header's text from the key's value to the end.
  std::string_view value_of(std::string_view key) const {
    const auto label = fmt::format("'{}':", key);
    const auto at = text_.find(label);
    if (at == std::string::npos) throw damaged();
    return std::string_view(text_).substr(at + label.size());
  }

  input_error damaged() const { return input_error("{}: its .npy header is damaged", origin_); }

  std::string origin_;
  std::string text_;
  std::uint64_t size_ = 0;
};

/// Converts an index into a flattened row from C order to Fortran order.
std::uint64_t fortran_column(std::uint64_t column, std::span<const std::int64_t> row_shape) {
  std::uint64_t place = 0;
  for (auto axis = row_shape.size(); axis-- > 0;) {
    const auto length = static_cast<std::uint64_t>(row_shape[axis]);
    place = place * length + column % length;
    column /= length;
  }
  return place;
}

stored_array in_row_order(stored_array array) {
  array.store = with_random_access(array.store);
  const auto width = array.width();
  const auto rows = static_cast<std::uint64_t>(array.shape[0]);
  const auto row_shape = std::span(array.shape).subspan(1);
  const auto columns = element_count(row_shape);
  const auto step = std::max<std::uint64_t>(transposed_bytes_at_once / (columns * width), 1);

  const auto copy = std::make_shared<file_store>();
  std::vector<std::byte> strip;
  std::vector<std::byte> block;
  for (std::uint64_t first = 0; first < rows; first += step) {
    const auto count = std::min(step, rows - first);
    strip.resize(count * width);
    block.resize(count * width * columns);
    for (std::uint64_t column = 0; column < columns; ++column) {
      array.read(fortran_column(column, row_shape) * rows + first, strip);
      for (std::uint64_t row = 0; row < count; ++row) {
        std::memcpy(&block[(row * columns + column) * width], &strip[row * width], width);
      }
    }
    copy->append(block);
  }
  array.store = copy;
  array.offset = 0;
  array.big_endian = false;
  return array;
}

}  // namespace

stored_array open_npy(shared_store store, const std::string& origin) {
  const npy_header header(*store, origin);
  const auto held = store->size() - header.size();
  stored_array array{.origin = origin,

                     .shape = header.shape(),
                     .store = std::move(store),
                     .offset = header.size(),
                     .big_endian = header.big_endian()};
  header.read_type(array);
  auto axes = array.shape;
  axes.push_back(static_cast<std::int64_t>(array.width()));
  const auto promised = element_count(axes);
  if (promised > held) {
    throw input_error("{}: truncated: its header promises {}, but only {} bytes follow", origin,
                      describe(array.type, array.shape), held);
  }
  if (promised < held) {
    throw input_error("{}: {} bytes follow the {} that its header promises; save one array a file",
                      origin, held - promised, describe(array.type, array.shape));
  }
  const bool transposed = header.fortran_order() && array.shape.size() > 1 && promised > 0;
  return transposed ? in_row_order(std::move(array)) : array;
}

stored_array open_npy(const std::filesystem::path& file) {
  auto array = open_npy(std::make_shared<file_store>(file), file.string());
  array.name = file.stem().string();
  return array;
}

tensor_value text_in(const stored_array& array, tensor_shape shape,
                     std::span<const std::byte> bytes) {
  text_tensor text{std::move(shape)};
  for (; !bytes.empty(); bytes = bytes.subspan(array.string_bytes)) {
    auto entry = array.character_bytes == 1
                     ? std::string(reinterpret_cast<const char*>(bytes.data()), array.string_bytes)
                     : to_utf8({reinterpret_cast<const char32_t*>(bytes.data()),
                                array.string_bytes / sizeof(char32_t)});
    entry.erase(entry.find_last_not_of('\0') + 1);
    text.entries.push_back(std::move(entry));
  }
  return encode_text(std::move(text));
}

std::string npy_header_for(element_type type, const tensor_shape& shape) {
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

}  // namespace covey
