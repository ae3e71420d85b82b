#include "archive/reading/export_folders.h"

#include "archive/discord/chat_exporter.h"
#include "archive/discord/data_package.h"
#include "archive/files/file_names.h"
#include "archive/slack/record.h"
#include "archive/slack/workspaces.h"

namespace levee::archive {

namespace fs = std::filesystem;

namespace {

bool is_named_as_telegram_export(const fs::path& file) {
  return file.filename() == "result.json";
}

// For a file whose contents didn't show its product, because it is empty or damaged, or holds no
// messages.
Product product_by_name(const fs::path& file) {
  if (slack::is_day_file(file) || slack::is_index_file(file)) {
    return Product::kSlack;
  }
  if (DiscordPackages::is_message_file(file) || DiscordPackages::is_description(file)) {
    return Product::kDiscordPackage;
  }
  if (is_named_as_telegram_export(file)) {
    return Product::kTelegram;
  }
  return discord_exporter::is_named_as_export(file) ? Product::kDiscordExporter : Product::kOther;
}

}  // namespace

void ExportFolders::add(const fs::path& file, const fs::path& top, Product product) {
  const fs::path folder = file.parent_path();

  if (product == Product::kSlack) {
    exports_[slack::export_folder(file, top)].insert(product);
  } else if (product == Product::kTelegram && is_named_as_telegram_export(file)) {
    exports_[folder].insert(product);
  } else if (product == Product::kDiscordPackage) {
    const fs::path package = folder.parent_path().parent_path();
    exports_[is_inside(package, top) ? package : top].insert(product);
  } else if (product == Product::kDiscordExporter && discord_exporter::is_named_as_export(file)) {
    discord_folders_.insert(folder);
  }
}

std::optional<std::string_view> ExportFolders::enclosing_export(const fs::path& file,
                                                                Product product) const {
  product = product == Product::kUnknown ? product_by_name(file) : product;
  const fs::path parent = file.parent_path();

  // The outermost export decides, since an attachment can itself be an export.
  bool is_below_discord_export = false;
  fs::path folder;
  for (const fs::path& step : parent) {
    is_below_discord_export = is_below_discord_export || discord_folders_.contains(folder);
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

  if (is_below_discord_export && product == Product::kOther) {
    return "DiscordChatExporter";
  }
  return std::nullopt;
}

bool is_attachment(const fs::path& inner) {
  const std::string folder = inner.parent_path().filename();
  return std::count(inner.begin(), inner.end(), "__uploads") > 0 ||
         ((folder == "files" || folder.ends_with("_Files")) && !slack::is_day_file(inner));
}

}  // namespace levee::archive
