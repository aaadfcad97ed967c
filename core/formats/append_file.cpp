#include "core/formats/append_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

namespace covey {

append_file::append_file(std::filesystem::path file)
    : file_(std::move(file)),
      descriptor_(open(file_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw fmt::system_error(errno, "cannot write {}", file_.string());
}

append_file::~append_file() { close(descriptor_); }

void append_file::append(std::string_view record) {
  for (std::size_t done = 0; done < record.size();) {
    const auto put = write(descriptor_, record.data() + done, record.size() - done);
    if (put >= 0) done += static_cast<std::size_t>(put);
    if (put >= 0 || errno == EINTR) continue;
    const int cause = errno;
    const auto start = lseek(descriptor_, 0, SEEK_END) - static_cast<off_t>(done);
    std::ignore = ftruncate(descriptor_, start);  // A pipe cannot take anything back.
    throw fmt::system_error(cause, "cannot write {}", file_.string());
  }
}

}  // namespace covey
