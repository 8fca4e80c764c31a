// A program of one's own, on the installed client.

#include <cytomill/client.h>

#include <exception>
#include <fstream>
#include <iostream>
#include <sstream>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: count-bacilli HOST:PORT IMAGE");
  std::ostringstream file;
  if (!(file << std::ifstream(argv[2], std::ios::binary).rdbuf()))
    throw std::runtime_error("the image cannot be read");

  cytomill::v1::ProcessRequest request;
  request.add_inputs()->set_encoded(file.str());
  request.mutable_pipeline()->set_recipe("bacilli");
  cytomill::Client client(argv[1]);
  std::cout << client.process(request).values().at("labels.count") << " candidates\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
