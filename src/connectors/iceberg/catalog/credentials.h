#pragma once

#include <mutex>

#include "base/clock.h"
#include "connectors/iceberg/catalog/http.h"
#include "connectors/iceberg/options.h"

namespace logwake::iceberg {

// Tells a REST catalog who is asking: by a bearer token, by OAuth2 client credentials, or by SigV4.
class Credentials {
 public:
  explicit Credentials(const Options& options);

  Request added_to(Request request, Http& http);

  // Called when the catalog refuses a token. True if a new one can be fetched.
  bool discard_token();

 private:
  void fetch_token(Http& http);

  CatalogAccess access_;
  S3Access aws_;
  std::mutex mutex_;
  Clock::time_point expiry_;
};

}  // namespace logwake::iceberg
