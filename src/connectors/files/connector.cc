#include "connectors/files/connector.h"

#include "connectors/files/sink/sink.h"
#include "connectors/kit/url.h"

namespace logwake::files {
namespace {

class FolderConnector final : public SinkConnector {
 public:
  FolderConnector() : SinkConnector{{"file"}, {"file:FOLDER"}} {}

  bool accepts(const std::string& url) const override { return scheme_of(url) == "file"; }

  ConfigValue::Handlers keys(Config& /*config*/) override {
    ConfigValue::Handlers keys{
        {"roll_size", [this](const ConfigValue& value) { rolling_.bytes = value.size(); }},
        {"roll_interval",
         [this](const ConfigValue& value) {
           rolling_.interval =
               value.text() == "0" || value.text() == "0s" ? std::chrono::milliseconds{} : value.duration();
         }},
    };
    return own_keys(std::move(keys), "only a sink of files rolls");
  }

  SinkFactory open(Config& config) override {
    SinkLimits limits{.name_bytes = 120, .forbidden_characters = "/\\"};
    for (char control = 1; control < ' '; ++control) limits.forbidden_characters += control;
    const auto encoding = config.format.encoding(limits, false, config.settings.name, config.changelog);
    return [folder = folder_of(config.sink_url), rolling = rolling_, encoding](const std::string& pipeline,
                                                                               const TableName& /*topic*/) {
      return make_sink(folder, pipeline, rolling, encoding);
    };
  }

 private:
  Rolling rolling_;
};

}  // namespace

std::unique_ptr<SinkConnector> sink_connector() { return std::make_unique<FolderConnector>(); }

}  // namespace logwake::files
