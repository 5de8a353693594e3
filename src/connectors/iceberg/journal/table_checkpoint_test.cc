#include "connectors/iceberg/journal/table_checkpoint.h"

#include <gtest/gtest.h>

namespace logwake::iceberg {
namespace {

TEST(Checkpoint, HasAFixedStoredForm) {
  const Checkpoint checkpoint{
      .uuid = "a-b", .commit = 7, .snapshot = 9'223'372'036'854'775'806, .sequence = 3};
  EXPECT_EQ(checkpoint.text(), "7 9223372036854775806 3 a-b");
  EXPECT_EQ(Checkpoint::parse(checkpoint.text()), checkpoint);
  EXPECT_EQ(Checkpoint::parse(Checkpoint{}.text()), Checkpoint{});
}

}  // namespace
}  // namespace logwake::iceberg
