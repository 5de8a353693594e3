#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "connectors/kit/config.h"
#include "connectors/kit/url.h"
#include "model/document_store.h"
#include "model/topic_set.h"

namespace logwake {

// How a system makes itself known as a source or a sink: its URLs, its options and its factory. Each
// configuration has its own instances. They all read the file, as a flag can still change the URL.
class Connector : public Extensible {
 public:
  // `schemes` are in lower case. `forms` are shown to a user whose URL no connector accepts.
  Connector(std::vector<std::string> schemes, std::vector<std::string> forms)
      : schemes_{std::move(schemes)}, forms_{std::move(forms)} {}

  const std::vector<std::string>& forms() const { return forms_; }

  // Whether the URL is SCHEME://..., with one of the connector's schemes.
  virtual bool accepts(const std::string& url) const {
    const auto scheme = scheme_of(url);
    return std::ranges::contains(schemes_, scheme) && url.substr(scheme.size()).starts_with("://");
  }

  // The connector's own keys under `source:` or `sink:`, and in an entry of `tables:`.
  virtual ConfigValue::Handlers keys(Config& /*config*/) { return {}; }
  virtual ConfigValue::Handlers table_keys(TableRule& /*rule*/) { return {}; }

  // Called once an entry of `tables:` has been read whole.
  virtual void check_table(const ConfigValue& /*entry*/, const TableRule& /*rule*/) {}

  // For a connector that was not chosen: throws if it was given an option.
  virtual void require_unused(const Config& /*config*/) const {
    if (unless_chosen_) throw Error{*unless_chosen_};
  }

 protected:
  // The same handlers, for keys that `require_unused` refuses with this error. `{}` in the cause is the key.
  ConfigValue::Handlers own_keys(ConfigValue::Handlers handlers, const std::string& cause,
                                 const std::string& fix = "remove the line") {
    return recording_use(std::move(handlers), unless_chosen_, cause, fix);
  }

 private:
  std::vector<std::string> schemes_;
  std::vector<std::string> forms_;
  std::optional<Error> unless_chosen_;
};

// A database, or a log for each table.
using OpenedSource = std::variant<SourceFactory, std::shared_ptr<TopicSet>>;

class SourceConnector : public Connector {
 public:
  using Connector::Connector;

  // Also gives the pipeline its default name, and tells the change format what it has to know of this source.
  virtual OpenedSource open(Config& config) = 0;
};

// The extension of a source's connector whose tables `logwake query` can read.
class Queryable : public Extension {
 public:
  // Connects to the source.
  virtual std::unique_ptr<DocumentStore> open_document_store(const Config& config) = 0;
};

// Makes the sink of a pipeline. If that pipeline reads one topic, `topic` is its table. A sink connects when
// it is first used.
using SinkFactory = std::function<std::unique_ptr<Sink>(const std::string& pipeline, const TableName& topic)>;

class SinkConnector : public Connector {
 public:
  using Connector::Connector;

  // A connector may put its own defaults in the settings.
  virtual SinkFactory open(Config& config) = 0;
};

}  // namespace logwake
