#pragma once

#include <memory>
#include <string>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/source/position.h"
#include "connectors/postgres/source/types.h"
#include "core/pool.h"

namespace logwake::postgres {

// The source's database, and connections to it for any thread.
class Server {
 public:
  explicit Server(std::string url);

  std::unique_ptr<Connection> open(Protocol protocol = Protocol::sql) const;
  Pool<Connection>::Lease lease() { return pool_.lease(); }
  Types& types() { return types_; }

  // It is flushed, so the log can be read up to it.
  WalPosition head();
  std::string snapshot() { return lease()->prepared("SELECT pg_current_snapshot()", {}).text(); }

 private:
  std::string url_;
  Pool<Connection> pool_;
  Types types_;
};

}  // namespace logwake::postgres
