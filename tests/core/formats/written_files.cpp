#include "tests/core/formats/written_files.hpp"

#include <boost/test/unit_test.hpp>

#include "core/error.hpp"
#include "tests/support/process.hpp"

namespace covey::testing {

std::string python(std::initializer_list<std::string> arguments) {
  return output_of(words{COVEY_PYTHON} + arguments);
}

written_files::written_files(const std::string& script) {
  python({COVEY_SOURCE_DIR "/" + script, folder_.path()});
}

void expect_refusal(const std::function<void()>& work,
                    std::initializer_list<std::string_view> phrases) {
  std::string message = "accepted";
  try {
    work();
  } catch (const input_error& error) {
    message = error.what();
  }
  for (const auto phrase : phrases) {
    BOOST_TEST(message.find(phrase) != std::string::npos, message << ": lacks " << phrase);
  }
}

}  // namespace covey::testing
