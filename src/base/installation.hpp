#pragma once

#include <filesystem>

namespace driftlock {

/// The folder with bin/ and lib/, one of which holds the running code of driftlock. A build tree is
/// laid out like an installation.
const std::filesystem::path& installation_folder();

}  // namespace driftlock
