// The C++ client, against a real server.

#include "cytomill/client.h"

#include <grpcpp/support/status_code_enum.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <future>
#include <map>
#include <thread>

#include "client/cli/commands/server_choice.h"
#include "codec/codec.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

v1::ProcessRequest request_for(const Image& image, const std::string& pipeline) {
  v1::ProcessRequest request;
  request.add_inputs()->set_encoded(encode(image, Format::kPng));
  request.mutable_pipeline()->set_text(pipeline);
  request.set_encoding(v1::ENCODING_RAW);
  return request;
}

std::future<v1::ProcessResponse> send_async(Client& client, const v1::ProcessRequest& request,
                                            std::stop_token stop = {}) {
  const auto reply = std::make_shared<std::promise<v1::ProcessResponse>>();
  client.process_async(
      request, [reply](v1::ProcessResponse response) { reply->set_value(std::move(response)); },
      std::move(stop));
  return reply->get_future();
}

TEST(ClientOptions, RefuseWhatGrpcWouldAbortOn) {
  EXPECT_THROW(Client("unix:none", {.token = "secret\n"}), std::invalid_argument);
  EXPECT_THROW(Client("unix:none", {.tls = TlsOptions{.key = "a key"}}), std::invalid_argument);
}

TEST(PackedRequest, HasTheWireFormOfTheRequestAndSharesItsFile) {
  v1::ProcessRequest request;
  request.set_id("mine");
  request.add_inputs()->set_page(0);
  request.add_inputs()->set_file_of("input");
  request.mutable_pipeline()->set_text("gray");
  for (const std::size_t size : {0, 127, 128, 70000}) {
    const SharedBytes file = share(std::string(size, 'x'));
    const PackedRequest packed(request, file);
    EXPECT_EQ(packed.pieces()[1].bytes.data(), file.bytes.data());
    std::string wire;
    for (const SharedBytes& piece : packed.pieces()) wire += piece.bytes;
    v1::ProcessRequest read;
    ASSERT_TRUE(read.ParseFromString(wire));
    request.mutable_inputs(0)->set_encoded(std::string(file.bytes));
    EXPECT_EQ(read.SerializeAsString(), request.SerializeAsString());
  }
}

class CppClient : public ::testing::Test {
 protected:
  cli::ServerChoice server{"", "reference"};
  Client client{server.address()};
};

TEST_F(CppClient, CarriesMessagesPastGrpcsDefaultLimitBothWays) {
  const Image image = textured({Type::kU16, 2048, 1024, 3});
  const v1::ProcessRequest request = request_for(image, "output input");
  ASSERT_GT(request.ByteSizeLong(), 4 << 20);
  EXPECT_TRUE(client.process(request).images(0).data() == encode(image, Format::kRaw));
  EXPECT_TRUE(client.is_serving());
}

TEST_F(CppClient, ReportsTheServersMessage) {
  v1::ProcessRequest request = request_for(textured({Type::kU8, 8, 8, 1}), "cany");
  request.set_id("mine");
  EXPECT_THAT([&] { client.process(request); },
              ::testing::ThrowsMessage<RpcError>(::testing::HasSubstr("did you mean 'canny'?")));
  const v1::ProcessResponse response = send_async(client, request).get();
  EXPECT_FALSE(response.error().request_id().empty());
  EXPECT_EQ(response.id(), "mine");
  EXPECT_EQ(response.error().code(), grpc::INVALID_ARGUMENT);
}

TEST_F(CppClient, CancelsARequestBeforeOrAfterItIsSent) {
  const v1::ProcessRequest slow =
      request_for(textured({Type::kU16, 900, 900, 1}), "gaussian size=801");
  const std::stop_source stop;
  auto sent = send_async(client, slow, stop.get_token());
  stop.request_stop();
  EXPECT_EQ(sent.get().error().code(), grpc::CANCELLED);
  EXPECT_EQ(send_async(client, slow, stop.get_token()).get().error().code(), grpc::CANCELLED);
}

TEST_F(CppClient, WaitsForAServerThatComesLate) {
  const std::filesystem::path socket = server.address().substr(std::strlen("unix:"));
  const std::filesystem::path link = socket.parent_path() / "link";
  Client patient("unix:" + link.string(), {.reconnect_time = std::chrono::seconds(60)});
  EXPECT_THROW(patient.describe(), RpcError);
  const v1::ProcessRequest request = request_for(textured({Type::kU8, 8, 8, 1}), "gray");
  auto reply = send_async(patient, request);
  std::filesystem::create_symlink(socket, link);
  EXPECT_EQ(reply.get().images_size(), 1);
}

TEST_F(CppClient, CanBeDestroyedBeforeItsLastCallbackReturns) {
  const v1::ProcessRequest request = request_for(textured({Type::kU8, 8, 8, 1}), "gray");
  for (int i = 0; i < 20; ++i) {
    Client brief(server.address());
    const auto images = std::make_shared<std::promise<int>>();
    brief.process_async(request, [images](const v1::ProcessResponse& response) {
      images->set_value(response.images_size());
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    });
    EXPECT_EQ(images->get_future().get(), 1);
  }
}

TEST_F(CppClient, StreamsMoreRequestsThanTheServerReadsAhead) {
  constexpr int kRequests = 200;
  const auto image_of = [](int i) { return textured({Type::kU8, 10 + i, 20, 1}); };
  const std::unique_ptr<RequestStream> stream = client.open_stream();
  const std::jthread sender([&] {
    for (int i = 0; i < kRequests; ++i) {
      v1::ProcessRequest request = request_for(image_of(i), i % 10 == 0 ? "wrong" : "canny");
      request.set_id(std::to_string(i));
      EXPECT_TRUE(stream->send(request));
    }
    stream->close();
  });
  std::map<int, v1::ProcessResponse> replies;
  while (auto reply = stream->receive()) replies[std::stoi(reply->id())] = *reply;
  ASSERT_EQ(replies.size(), kRequests);
  for (const auto& [i, reply] : replies) {
    ASSERT_EQ(reply.has_error(), i % 10 == 0);
    if (reply.has_error()) continue;
    EXPECT_EQ(reply.images(0).data(),
              encode(result_of(reference_backend(), "canny", image_of(i)), Format::kRaw));
  }
}

TEST_F(CppClient, CanAbandonAStream) {
  const v1::ProcessRequest request =
      request_for(textured({Type::kU8, 300, 300, 1}), "gaussian sigma=9");
  {
    const std::unique_ptr<RequestStream> stream = client.open_stream();
    for (int i = 0; i < 20; ++i) ASSERT_TRUE(stream->send(request));
  }
  EXPECT_EQ(client.process(request).images_size(), 1);
}

TEST_F(CppClient, UsesItsOtherConnectionsWhileOneHasFailed) {
  const std::filesystem::path socket = server.address().substr(std::strlen("unix:"));
  const std::filesystem::path link = socket.parent_path() / "link";
  Client early("unix:" + link.string(), {.connections = 2});
  EXPECT_THROW(early.describe(), RpcError);
  std::filesystem::create_symlink(socket, link);
  const v1::ProcessRequest request = request_for(textured({Type::kU8, 8, 8, 1}), "gray");
  for (int i = 0; i < 4; ++i) EXPECT_EQ(early.process(request).images_size(), 1);
  std::filesystem::remove(link);
}

TEST(CppClientOfABusyServer, TriesAgainUntilItIsServed) {
  setenv("CYTOMILL_MAX_QUEUE", "1", 1);
  const cli::ServerChoice server("", "reference");
  unsetenv("CYTOMILL_MAX_QUEUE");
  Client client(server.address(), {.connections = 2});
  ASSERT_EQ(client.describe().limits().max_queue(), 1);
  const v1::ProcessRequest request =
      request_for(textured({Type::kU8, 600, 600, 1}), "gaussian sigma=9");
  std::vector<std::future<v1::ProcessResponse>> replies(6);
  for (auto& reply : replies)
    reply = std::async(std::launch::async, [&] { return client.process(request); });
  for (int i = 0; i < 6; ++i) replies.push_back(send_async(client, request));
  for (auto& reply : replies) EXPECT_EQ(reply.get().images_size(), 1);
}

}  // namespace
}  // namespace cytomill::test
