#define BOOST_TEST_MODULE covey
#include <boost/test/unit_test.hpp>
