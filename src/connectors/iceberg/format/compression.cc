#include "connectors/iceberg/format/compression.h"

#include <stdexcept>

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <snappy.h>

#include "core/arrow.h"

namespace logwake::iceberg {
namespace {

std::unique_ptr<arrow::util::Codec> make_codec(Codec codec) {
  if (codec == Codec::zstandard) return must(arrow::util::Codec::Create(arrow::Compression::ZSTD));
  arrow::util::GZipCodecOptions options;
  if (codec == Codec::deflate) options.gzip_format = arrow::util::GZipFormat::DEFLATE;
  return must(arrow::util::Codec::Create(arrow::Compression::GZIP, options));
}

}  // namespace

std::string deflated(std::string_view bytes) {
  const auto codec = make_codec(Codec::deflate);
  const auto* input = reinterpret_cast<const std::uint8_t*>(bytes.data());
  std::string out(static_cast<std::size_t>(codec->MaxCompressedLen(std::ssize(bytes), input)), '\0');
  const auto size =
      codec->Compress(std::ssize(bytes), input, std::ssize(out), reinterpret_cast<std::uint8_t*>(out.data()));
  out.resize(static_cast<std::size_t>(must(size)));
  return out;
}

std::string expanded(std::string_view bytes, Codec codec) {
  std::string out;
  if (codec == Codec::snappy) {
    if (!snappy::Uncompress(bytes.data(), bytes.size(), &out)) throw std::invalid_argument{"bad Snappy data"};
    return out;
  }
  const auto decoder = make_codec(codec);
  const auto input = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes));
  const auto stream = must(arrow::io::CompressedInputStream::Make(decoder.get(), input, arrow_pool()));
  while (true) {
    const auto piece = stream->Read(1 << 16);
    if (!piece.ok()) throw std::invalid_argument{piece.status().message()};
    if ((*piece)->size() == 0) return out;
    out += std::string_view{**piece};
  }
}

}  // namespace logwake::iceberg
