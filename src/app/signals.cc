#include "app/signals.h"

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

namespace logwake {
namespace {

constexpr std::chrono::milliseconds grace{1200};

}  // namespace

std::stop_token stop_on_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // OpenSSL writes to sockets without asking for this to be left out.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);

  const std::stop_source source;
  std::thread{[signals, source] {
    int received = 0;
    sigwait(&signals, &received);
    source.request_stop();
    std::this_thread::sleep_for(grace);
    std::_Exit(EXIT_SUCCESS);
  }}.detach();
  return source.get_token();
}

}  // namespace logwake
