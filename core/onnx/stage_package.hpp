#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace covey {

/// The file that a node needs to run one stage: its layers, and their weights alone. It is made as
/// it is read, so it is never in memory whole. Any thread may read.
class stage_package {
public:
  virtual ~stage_package() = default;

  virtual std::uint64_t size() const = 0;
  /// Of the bytes, which depend on the layers and their weights alone.
  virtual std::string sha256() const = 0;
  virtual void read(std::uint64_t offset, std::span<std::byte> out) const = 0;
};

}  // namespace covey
