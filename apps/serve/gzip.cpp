#include "apps/serve/gzip.hpp"

#include <zlib.h>

#include <array>
#include <memory>

namespace covey {
namespace {

/// Calls `step` until the stream ends, and then calls `end`.
std::optional<std::string> run_zlib(z_stream& stream, int (*step)(z_stream*, int),
                                    int (*end)(z_stream*), std::string& input,
                                    const std::function<void(std::size_t)>& grew) {
  const std::unique_ptr<z_stream, decltype(end)> owner(&stream, end);
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  std::string output;
  std::array<char, 16 << 10> piece{};
  for (int status = Z_OK; status != Z_STREAM_END;) {
    const auto left = input.size() - stream.total_in;
    stream.avail_in = static_cast<uInt>(std::min<std::size_t>(left, UINT_MAX));
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = step(&stream, left == 0 ? Z_FINISH : Z_NO_FLUSH);
    const auto written = piece.size() - stream.avail_out;
    const bool needs_room = status == Z_BUF_ERROR && written > 0;
    if (status != Z_OK && status != Z_STREAM_END && !needs_room) return std::nullopt;
    grew(output.size() + written);
    output.append(piece.data(), written);
  }
  return output;
}

}  // namespace

std::string gzip(std::string bytes) {
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  if (auto packed = run_zlib(stream, deflate, deflateEnd, bytes, [](std::size_t) {}))
    return *std::move(packed);
  throw std::bad_alloc();
}

std::optional<std::string> gunzip(std::string bytes, const std::function<void(std::size_t)>& grew) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 32) != Z_OK) throw std::bad_alloc();
  return run_zlib(stream, inflate, inflateEnd, bytes, grew);
}

}  // namespace covey
