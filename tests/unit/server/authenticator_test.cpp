#include "server/rpc/authenticator.h"

#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

using ::testing::HasSubstr;

// Access opens no socket, so these addresses are only text.
TEST(Authenticator, NeedsAuthenticationOrInsecureBeyondLoopback) {
  for (const char* local : {"127.0.0.1:1", "127.8.9.10:1", "LocalHost:1", "[::1]:1", "unix:/a"}) {
    EXPECT_FALSE(Authenticator({}, local).wants_token()) << local;
  }
  AccessOptions insecure;
  insecure.insecure = true;
  for (const char* open : {"0.0.0.0:1", "[::]:1", "192.0.2.1:1", "127.example:1", "gpu-node:1"}) {
    EXPECT_THAT(refusal([&] { Authenticator({}, open); }), HasSubstr("or else --insecure")) << open;
    EXPECT_FALSE(Authenticator(insecure, open).wants_token()) << open;
  }
}

}  // namespace
}  // namespace cytomill::test
