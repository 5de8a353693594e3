#include "formats/ephemeral_cipher.h"

#include <array>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "base/error.h"
#include "base/owned_handle.h"

namespace logwake {
namespace {

constexpr std::string_view encrypted_prefix = "sealed:";
constexpr int siv_tag_bytes = 16;

void require_crypto(bool has_worked) {
  if (!has_worked)
    throw Error{Remedy::intervene, "OpenSSL cannot encrypt with AES-256-SIV", "check its configuration"};
}

unsigned char* as_octets(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

// SIV needs no nonce. Encryption writes `tag`, and decryption checks it.
bool crypt_in_place(std::string& bytes, std::string& tag, bool encrypts) {
  static const auto key = [] {
    std::array<unsigned char, 64> random{};
    require_crypto(RAND_bytes(random.data(), static_cast<int>(random.size())) == 1);
    return random;
  }();
  const Owned<EVP_CIPHER, EVP_CIPHER_free> cipher{EVP_CIPHER_fetch(nullptr, "AES-256-SIV", nullptr)};
  const Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> context{EVP_CIPHER_CTX_new()};
  require_crypto(
      cipher && context &&
      EVP_CipherInit_ex2(context.get(), cipher.get(), key.data(), nullptr, encrypts ? 1 : 0, nullptr) == 1);
  const auto pass_tag = [&](int request) {
    return EVP_CIPHER_CTX_ctrl(context.get(), request, siv_tag_bytes, tag.data()) == 1;
  };
  int size = 0;
  return (encrypts || pass_tag(EVP_CTRL_AEAD_SET_TAG)) &&
         EVP_CipherUpdate(context.get(), as_octets(bytes), &size, as_octets(bytes),
                          static_cast<int>(bytes.size())) == 1 &&
         EVP_CipherFinal_ex(context.get(), as_octets(bytes), &size) == 1 &&
         (!encrypts || pass_tag(EVP_CTRL_AEAD_GET_TAG));
}

}  // namespace

std::string encrypt_for_process(std::string_view text) {
  if (text.empty()) return {};
  std::string bytes{text};
  std::string tag(siv_tag_bytes, '\0');
  require_crypto(crypt_in_place(bytes, tag, true));
  return absl::StrCat(encrypted_prefix, absl::Base64Escape(tag + bytes));
}

std::optional<std::string> decrypt_for_process(std::string_view text) {
  if (!absl::ConsumePrefix(&text, encrypted_prefix)) return std::string{text};
  std::string bytes;
  if (!absl::Base64Unescape(text, &bytes) || bytes.size() <= siv_tag_bytes) return std::nullopt;
  std::string tag = bytes.substr(0, siv_tag_bytes);
  bytes.erase(0, siv_tag_bytes);
  return crypt_in_place(bytes, tag, false) ? std::optional{bytes} : std::nullopt;
}

}  // namespace logwake
