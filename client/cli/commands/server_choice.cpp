#include "client/cli/commands/server_choice.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace cytomill::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_system_error(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), action);
}

std::string make_private_folder() {
  // A socket's path must be short, which rules out some values of TMPDIR.
  constexpr std::size_t kLongestParent = 70;
  fs::path parent = fs::temp_directory_path();
  if (parent.native().size() > kLongestParent) parent = "/tmp";
  std::string folder = parent / "cytomill-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    throw_system_error("cannot make a folder in " + parent.string());
  return folder;
}

// The client's own, less what would lock it out of its private server.
std::vector<char*> server_environment() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (!text.starts_with("CYTOMILL_TLS_") && !text.starts_with("CYTOMILL_TOKEN_FILE=")) {
      variables.push_back(*variable);
    }
  }
  variables.push_back(nullptr);
  return variables;
}

pid_t spawn(std::vector<std::string> command) {
  if (access(command[0].c_str(), X_OK) != 0) throw_system_error("cannot start " + command[0]);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const std::vector<char*> environment = server_environment();
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw_system_error("cannot start " + command[0]);
  if (child > 0) return child;
  // However the command ends, the server must end too, once it has emptied its spool.
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() == parent) execve(arguments[0], arguments.data(), environment.data());
  std::_Exit(EXIT_FAILURE);
}

bool accepts_connections(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (probe < 0) throw std::system_error(errno, std::generic_category(), "cannot make a socket");
  const bool accepted = connect(probe, reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0;
  close(probe);
  return accepted;
}

// Destructors do not run when Ctrl-C ends a program.
void remove_if_interrupted(const std::string& folder, const std::string& socket) {
  static std::array<std::array<char, sizeof(sockaddr_un::sun_path)>, 2> paths;
  paths = {};
  socket.copy(paths[0].data(), paths[0].size() - 1);
  folder.copy(paths[1].data(), paths[1].size() - 1);
  const auto remove_and_end = [](int signal) {
    unlink(paths[0].data());
    rmdir(paths[1].data());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  };
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
    if (std::signal(signal, remove_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

ServerChoice::ServerChoice(std::string address, const std::string& backend,
                           const std::string& models)
    : address_(std::move(address)) {
  if (!address_.empty()) return;
  try {
    start(backend, models);
  } catch (...) {
    stop();
    throw;
  }
}

void ServerChoice::start(const std::string& backend, const std::string& models) {
  folder_ = make_private_folder();
  const std::string socket = folder_ + "/socket";
  address_ = "unix:" + socket;
  std::vector<std::string> command = {
      fs::read_symlink("/proc/self/exe").replace_filename("cytomill-server"),
      "--listen=" + address_, "--metrics-listen=off", "--log-level=warning",
      "--shutdown-seconds=2"};
  if (!backend.empty()) command.push_back("--backend=" + backend);
  if (!models.empty()) command.push_back("--models=" + models);
  process_ = spawn(std::move(command));
  remove_if_interrupted(folder_, socket);
  while (!accepts_connections(socket)) {
    if (waitpid(process_, nullptr, WNOHANG) != 0) {
      process_ = 0;
      throw std::runtime_error("the private server could not start");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void ServerChoice::stop() noexcept {
  // With no request left, it has nothing to save, so there is no shutdown worth waiting for.
  if (process_ > 0 && kill(process_, may_be_busy_ ? SIGTERM : SIGKILL) == 0)
    waitpid(process_, nullptr, 0);
  std::error_code ignored;
  if (!folder_.empty()) fs::remove_all(folder_, ignored);
}

}  // namespace cytomill::cli
