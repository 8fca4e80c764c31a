#include "client/cli/inputs.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <set>

#include "client/cli/request_options.h"
#include "codec/signature.h"
#include "core/text.h"

namespace cytomill::cli {
namespace {

namespace fs = std::filesystem;

// The extension counts too, so that a damaged image is reported, not passed over.
bool looks_like_image(const fs::path& path) {
  constexpr std::array kExtensions = {".jpg", ".jpeg", ".png",  ".tif", ".tiff",
                                      ".bmp", ".svs",  ".ndpi", ".dcm"};
  if (std::ranges::count(kExtensions, lowercase(path.extension().string())) > 0) return true;
  std::array<char, kSignatureBytes> start{};
  std::ifstream file(path, std::ios::binary);
  file.read(start.data(), start.size());
  return !image_file_kind({start.data(), static_cast<std::size_t>(file.gcount())}).name.empty();
}

// STEM.NAME.EXT or STEM.NAME.overview.png in `out`, beside STEM.json.
bool is_earlier_result(const fs::path& path, const fs::path& out) {
  std::error_code missing;
  const auto has_report = [&](fs::path result) {
    return result.has_extension() && fs::exists(out / result.replace_extension(".json"), missing);
  };
  return path.stem().has_extension() && fs::equivalent(path.parent_path(), out, missing) &&
         (has_report(path.stem()) ||
          (path.stem().extension() == ".overview" && has_report(path.stem().stem())));
}

void search(const fs::path& folder, const fs::path& out, std::vector<fs::path>& found) {
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder), {});
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    const fs::path& path = entry.path();
    std::error_code dangling;
    if (path.filename().string().starts_with(".")) continue;
    // Links to folders are not followed, because they can form a loop.
    if (entry.is_directory(dangling) && !entry.is_symlink()) search(path, out, found);
    if (entry.is_regular_file(dangling) && looks_like_image(path) &&
        !is_earlier_result(path, out)) {
      found.push_back(path);
    }
  }
}

// The first file with a stem keeps it. Later ones get -2, -3 and so on, skipping real stems.
std::vector<InputFile> with_distinct_stems(const std::vector<fs::path>& paths) {
  std::set<std::string> taken;
  for (const fs::path& path : paths) taken.insert(lowercase(path.stem().string()));
  std::map<std::string, int> last_number;
  std::vector<InputFile> inputs;
  for (const fs::path& path : paths) {
    const std::string own = path.stem().string();
    std::string stem = own;
    int& number = last_number[lowercase(own)];
    if (++number > 1) {
      while (!taken.insert(lowercase(stem = own + "-" + std::to_string(number))).second) ++number;
    }
    std::error_code unknown;
    const std::uintmax_t size = fs::file_size(path, unknown);
    inputs.push_back({path, stem, unknown ? 0 : size});
  }
  return inputs;
}

}  // namespace

std::vector<InputFile> find_inputs(const std::vector<std::string>& paths, const fs::path& out) {
  std::vector<fs::path> found;
  for (const std::string& path : paths) {
    if (!fs::exists(path)) throw UsageError("there is no file or folder called " + path);
    if (fs::is_directory(path)) {
      search(path, out, found);
    } else {
      found.emplace_back(path);
    }
  }
  if (found.empty()) throw UsageError("there are no images in " + alternatives(paths));
  return with_distinct_stems(found);
}

}  // namespace cytomill::cli
