#include "formats/ephemeral_cipher.h"

#include <gtest/gtest.h>

namespace logwake {
namespace {

TEST(ProcessCipher, OnlyThisProcessReadsItBack) {
  const auto encrypted = encrypt_for_process("078-05-1120");
  EXPECT_FALSE(encrypted.contains("1120"));
  EXPECT_EQ(encrypted, encrypt_for_process("078-05-1120"));
  EXPECT_EQ(decrypt_for_process(encrypted), "078-05-1120");
  EXPECT_EQ(decrypt_for_process("sealed:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"), std::nullopt);
  EXPECT_EQ(decrypt_for_process("sealed:?"), std::nullopt);
}

TEST(ProcessCipher, LeavesOtherTextAlone) { EXPECT_EQ(decrypt_for_process("plain"), "plain"); }

}  // namespace
}  // namespace logwake
