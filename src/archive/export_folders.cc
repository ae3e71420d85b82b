#include "archive/export_folders.h"

#include "archive/file_names.h"
#include "archive/formats/discord_exporter.h"
#include "archive/formats/discord_package.h"
#include "archive/slack/record.h"
#include "archive/slack/workspaces.h"

namespace levee::archive {

namespace fs = std::filesystem;

namespace {

bool is_named_as_telegrams(const fs::path& file) {
  return file.filename() == "result.json";
}

// For a file whose contents didn't tell, because it is empty or damaged, or holds no messages.
Product product_by_name(const fs::path& file) {
  if (slack::is_day_file(file) || slack::is_index_file(file)) {
    return Product::kSlack;
  }
  if (DiscordPackages::is_message_file(file) || DiscordPackages::is_description(file)) {
    return Product::kDiscordPackage;
  }
  if (is_named_as_telegrams(file)) {
    return Product::kTelegram;
  }
  return discord_exporter::is_named_as_export(file) ? Product::kDiscordExporter : Product::kOther;
}

}  // namespace

void ExportFolders::add(const fs::path& file, const fs::path& top, Product product) {
  const fs::path folder = file.parent_path();

  if (product == Product::kSlack) {
    exports_[slack::export_folder(file, top)].insert(product);
  } else if (product == Product::kTelegram && is_named_as_telegrams(file)) {
    exports_[folder].insert(product);
  } else if (product == Product::kDiscordPackage) {
    const fs::path package = folder.parent_path().parent_path();
    exports_[is_inside(package, top) ? package : top].insert(product);
  } else if (product == Product::kDiscordExporter && discord_exporter::is_named_as_export(file)) {
    discord_folders_.insert(folder);
  }
}

std::optional<std::string_view> ExportFolders::host_of(const fs::path& file,
                                                       Product product) const {
  product = product == Product::kUnknown ? product_by_name(file) : product;
  const fs::path parent = file.parent_path();

  // The outermost export decides, since an attachment can itself be an export.
  bool is_below_discords = false;
  fs::path folder;
  for (const fs::path& step : parent) {
    is_below_discords = is_below_discords || discord_folders_.contains(folder);
    folder /= step;

    if (const auto found = exports_.find(folder); found != exports_.end()) {
      const std::set<Product>& products = found->second;
      if (products.contains(product)) {
        return std::nullopt;
      }
      return products.contains(Product::kSlack)      ? "Slack"
             : products.contains(Product::kTelegram) ? "Telegram"
                                                     : "Discord";
    }
  }

  if (is_below_discords && product == Product::kOther) {
    return "DiscordChatExporter";
  }
  return std::nullopt;
}

}  // namespace levee::archive
