#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/clock.h"
#include "connectors/kit/config_value.h"

namespace logwake {

// A password that the configuration gives apart from its URL, and that takes the place of one there.
class Password {
 public:
  // `password`, `password_file` and `password_command`.
  ConfigValue::Handlers keys();

  // Reads the file anew, or runs the command unless it has just run. Empty if none of the keys is given. A
  // failure is Remedy::retry, as a secret may be missing for a moment while it is replaced.
  std::optional<std::string> read() const;

  bool is_given() const { return from_ != From::nowhere; }

  // For the connector that signs in with it. `require_taken` throws for a password that none has taken.
  Password take() {
    unless_taken_.reset();
    return *this;
  }
  void require_taken() const;

 private:
  enum class From : std::uint8_t { nowhere, text, file, command };

  void set(From from, const ConfigValue& setting, std::string value);

  struct LastOutput {
    std::mutex mutex;
    std::string password;
    Clock::time_point good_until;
  };

  std::string from_command() const;

  std::shared_ptr<LastOutput> last_output_ = std::make_shared<LastOutput>();
  From from_ = From::nowhere;
  std::string value_;
  std::optional<Error> unless_taken_;
};

// How to reach a server and sign in.
struct Login {
  std::string url;
  Password password;
};

}  // namespace logwake
