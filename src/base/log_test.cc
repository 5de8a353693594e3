#include "base/log.h"

#include <gtest/gtest.h>

namespace logwake::log {
namespace {

TEST(Log, PasswordsInUrlsAreHidden) {
  EXPECT_EQ(redact("bad mongodb://app:p@ss@host/db here"), "bad mongodb://app:***@host/db here");
  EXPECT_EQ(redact("postgresql://host/db?sslPassword=x&a=b"), "postgresql://host/db?sslPassword=***");
  EXPECT_EQ(redact("public.access_token: it is paused"), "public.access_token: it is paused");
  EXPECT_EQ(redact("postgresql://host/db?password=token:x"), "postgresql://host/db?password=***");
  EXPECT_EQ(redact("postgresql://app@host:5432/db"), "postgresql://app@host:5432/db");
}

}  // namespace
}  // namespace logwake::log
