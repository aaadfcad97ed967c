#include "apps/plain_text.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_CASE(printable_text_keeps_its_characters_at_any_offset) {
  for (std::size_t offset = 0; offset < 200; ++offset) {
    const auto text = std::string(offset, ' ') + "café Θ\u00a0━ 🐦";
    BOOST_TEST(covey::printable(text) == text);
  }
}

BOOST_AUTO_TEST_CASE(control_characters_and_invalid_utf8_become_escapes) {
  BOOST_TEST(covey::printable({"a\0\n\x1b[é\x7f", 8}) == R"(a\x00\x0a\x1b[é\x7f)");
  BOOST_TEST(covey::printable("\xc2\x9b") == R"(\xc2\x9b)");                  // A C1 control.
  BOOST_TEST(covey::printable("\xc0\xaf") == R"(\xc0\xaf)");                  // An overlong "/".
  BOOST_TEST(covey::printable("\xed\xa0\x80") == R"(\xed\xa0\x80)");          // A surrogate.
  BOOST_TEST(covey::printable("\xf4\x90\x80\x80") == R"(\xf4\x90\x80\x80)");  // Past U+10FFFF.
  BOOST_TEST(covey::printable("caf\xe9 é\xe2\x82") == R"(caf\xe9 é\xe2\x82)");
}
