#include "core/log.h"

#include <gtest/gtest.h>

namespace logwake::log {
namespace {

TEST(Log, PasswordsInUrlsAreHidden) {
  EXPECT_EQ(redact("bad mongodb://app:p@ss@host/db here"), "bad mongodb://app:***@host/db here");
  EXPECT_EQ(redact("postgresql://host/db?sslPassword=x&a=b"), "postgresql://host/db?sslPassword=***");
  EXPECT_EQ(redact("postgresql://app@host:5432/db"), "postgresql://app@host:5432/db");
}

TEST(Log, ANameCannotSteerTheTerminal) { EXPECT_EQ(printable("a\x1b[2J\nb é"), "a [2J b é"); }

}  // namespace
}  // namespace logwake::log
