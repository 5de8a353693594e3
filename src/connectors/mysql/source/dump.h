#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "connectors/mysql/binlog/position.h"
#include "connectors/mysql/source/server.h"

namespace logwake::mysql {

// A connection over which the server sends its binlog.
class Dump {
 public:
  // It waits for more at the end, with a heartbeat meanwhile. By its GTIDs, if the position has any.
  static Dump from(Server& server, const BinlogPosition& position);
  // It ends where the binlog does.
  static Dump of_file(Server& server, const Place& place);

  // One event, which is valid until the next call. Empty at the end.
  std::optional<std::string_view> next();
  bool has_data(std::chrono::milliseconds wait) const { return connection_->has_data(wait); }

 private:
  explicit Dump(Server& server);
  void ask_for(const Place& place, std::uint32_t server_id);

  std::unique_ptr<Connection> connection_;
};

}  // namespace logwake::mysql
